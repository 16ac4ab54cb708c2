// Stands in for the random provider's RandomPassword: the same inputs and outputs, and a new value on any change.
import { randomInt } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import { plain, serveStandIn } from "./stand-in.mjs";

const inputsOf = ({ result, bcryptHash, ...inputs }) => inputs;

function password(inputs) {
  const sets = [
    inputs.lower !== false && "abcdefghijklmnopqrstuvwxyz",
    inputs.upper !== false && "ABCDEFGHIJKLMNOPQRSTUVWXYZ",
    inputs.numeric !== false && "0123456789",
    inputs.special !== false && (inputs.overrideSpecial ?? "!@#$%&*()-_=+[]{}<>:?"),
  ];
  const alphabet = sets.filter(Boolean).join("");
  return Array.from({ length: Number(inputs.length) }, () => alphabet[randomInt(alphabet.length)]).join("");
}

serveStandIn({
  version: "4.21.6",
  check(urn) {
    if (!urn.includes("random:index/randomPassword:RandomPassword::")) throw new Error(`No stand-in for ${urn}`);
  },
  diff(olds, news) {
    // Whether a value is secret is no part of it, as far as a change goes.
    const [before, after] = [plain(inputsOf(olds)), plain(news)];
    const replaces = Object.keys({ ...before, ...after }).filter((key) => !isDeepStrictEqual(before[key], after[key]));
    return { changes: replaces.length > 0, replaces };
  },
  create: (_urn, inputs) => ({ id: "none", outs: { ...inputs, result: password(inputs) } }),
});
