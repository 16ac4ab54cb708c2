// Stands in for the random provider's RandomPassword: the same inputs and outputs, and a new value on any change.
import { randomInt } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import { main } from "@pulumi/pulumi/provider/index.js";

type Props = Record<string, unknown>;

const inputsOf = ({ result, bcryptHash, ...inputs }: Props) => inputs;
const signature = "4dabf18193072939515e22adb298388d";

/** Whether a value is secret is no part of it, as far as a change goes. */
function plain(value: unknown): unknown {
  if (typeof value !== "object" || value === null) return value;
  if (signature in value) return plain((value as Props).value);
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, plain(item)]));
}

function password(inputs: Props) {
  const sets = [
    inputs.lower !== false && "abcdefghijklmnopqrstuvwxyz",
    inputs.upper !== false && "ABCDEFGHIJKLMNOPQRSTUVWXYZ",
    inputs.numeric !== false && "0123456789",
    inputs.special !== false && (inputs.overrideSpecial ?? "!@#$%&*()-_=+[]{}<>:?"),
  ];
  const alphabet = sets.filter(Boolean).join("");
  return Array.from({ length: Number(inputs.length) }, () => alphabet[randomInt(alphabet.length)]).join("");
}

await main(
  {
    version: "4.21.6",
    async check(urn, _olds, news) {
      if (!urn.includes("random:index/randomPassword:RandomPassword::")) throw new Error(`No stand-in for ${urn}`);
      return { inputs: news };
    },
    async diff(_id, _urn, olds, news) {
      const [before, after] = [plain(inputsOf(olds)) as Props, plain(news) as Props];
      const replaces = Object.keys({ ...before, ...after }).filter(
        (key) => !isDeepStrictEqual(before[key], after[key]),
      );
      return { changes: replaces.length > 0, replaces };
    },
    create: async (_urn, inputs) => ({ id: "none", outs: { ...inputs, result: password(inputs) } }),
    read: async (id, _urn, props) => ({ id, props }),
    delete: async () => {},
  },
  process.argv.slice(2),
);
