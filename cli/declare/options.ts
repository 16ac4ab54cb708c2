// The options that several groups of commands take, and the parsers of their arguments.
import { InvalidArgumentError, Option } from "@commander-js/extra-typings";
import { options, type FlagsOf } from "./command.js";

/** Collects the values of a flag that may be given many times. */
export function repeatable(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

export function wholeNumber(text: string): number {
  if (!/^\d{1,9}$/.test(text)) throw new InvalidArgumentError("Expected a whole number.");
  return Number(text);
}

const secondsPerUnit: Record<string, number> = { s: 1, m: 60, h: 3600, d: 86_400 };

/** Reads a time such as `10m` as seconds. A number with no unit is seconds already. */
export function seconds(text: string): number {
  const [, amount, unit = ""] = /^(\d+(?:\.\d+)?)([smhd]?)$/i.exec(text) ?? [];
  if (!amount) throw new InvalidArgumentError("Expected a time such as 90s, 10m, 2h or 7d.");
  return Number(amount) * (secondsPerUnit[unit.toLowerCase()] ?? 1);
}

/** A time such as `7d` gives its seconds, and a date gives its first moment in UTC. */
export function timeOrAgo(text: string): string | number {
  if (/^\d{4}-\d\d-\d\d$/.test(text)) return `${text}T00:00:00Z`;
  if (/^\d{4}-\d\d-\d\dT/.test(text)) return text;
  if (/^[\d.]+[smhd]$/i.test(text)) return seconds(text);
  throw new InvalidArgumentError("Expected 7d, 2027-01-04 or 2027-01-04T08:00:00Z.");
}

export const csv = options().addOption(new Option("--csv", "print CSV").conflicts("json"));
export const yes = options().option("-y, --yes", "go ahead without asking");
export const message = options().option("-m, --message <text>", "a note to keep in the history");
export const detach = options().option("-d, --detach", "print its ID and return, without waiting");

export const version = options()
  .option("--version <version>", "the code to deploy: a version's ID, a commit, a branch, a tag, latest or current")
  .addOption(
    new Option("--version-of <project/stack>", "deploy the version that this other stack runs").conflicts("version"),
  )
  .option(
    "--with-input <path>",
    "with --version-of: copy this input from that stack too, such as image.tag",
    repeatable,
  );

export const secretsAndConfig = options()
  .optionsGroup("Secrets and config:")
  .option("--secrets <file>", "read secrets from a YAML, JSON or KEY=value file; - is stdin")
  .option("--secret-env <name[=VAR]>", "read one secret from an environment variable", repeatable)
  .option("--secret-file <name=file>", "read one secret from a whole file; - is stdin", repeatable)
  .option("-c, --config <key=value>", "set a key of Pulumi's config; null removes it", repeatable)
  .option("--secret-config <file>", "read secret config from a file; - is stdin");

/** What a deployment or a rollout may give a stack, besides code and inputs. */
export const stackValues = options(secretsAndConfig)
  .optionsGroup("Secrets and config:")
  .option("--path", "treat config keys as paths, such as limits.seats, and keep the keys beside them")
  .option("--profile <name>", "use this credential profile; replaces the stack's present profiles", repeatable);

export const codeAndInputs = options(version)
  .optionsGroup("Inputs:")
  .option("-p, --program <name>", "the program to run (default: the stack's own)")
  .option("-i, --inputs <file>", "replace the inputs with a YAML or JSON file; - is stdin")
  .option("-s, --set <key=value>", "change one input, such as limits.seats=10; null removes it", repeatable);

export type ChangeFlags = FlagsOf<[typeof stackValues, typeof codeAndInputs]>;
