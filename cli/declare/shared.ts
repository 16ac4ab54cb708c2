import {
  InvalidArgumentError,
  Option,
  type Command,
  type CommandOptions,
  type InferCommandArguments,
} from "@commander-js/extra-typings";

/** The options of every command that talks to the API. */
export type ApiOptions = { url?: string; json?: true };

/** Adds a command that talks to the API. */
export function apiCommand<Usage extends string>(
  parent: Command,
  usage: Usage,
  description: string,
  options?: CommandOptions,
): Command<[...InferCommandArguments<Usage>], ApiOptions> {
  return parent
    .command(usage, options)
    .description(description)
    .option("--url <url>", "the API (default: STACKYARD_URL, a running `stackyard dev`, or your last login)")
    .option("--json", "print JSON");
}

/** For the commands that print a list. */
export const csvOption = new Option("--csv", "print CSV").conflicts("json");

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
