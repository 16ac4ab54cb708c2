import { InvalidArgumentError, Option, type Command } from "commander";

export const json = (): Option => new Option("--json", "print JSON");
export const many = (value: string, earlier: string[] = []): string[] => [...earlier, value];

/** A command that talks to the API. */
export function apiCommand(parent: Command, usage: string, description: string, isDefault: boolean = false): Command {
  return parent
    .command(usage, { isDefault })
    .description(description)
    .option("--url <url>", "the API (default: STACKYARD_URL, or a running `stackyard dev`)")
    .addOption(json());
}

/** Runs an exported function of a command's module, and takes what it returns for the exit code. */
export function lazy<M, K extends keyof M>(load: () => Promise<M>, name: K): (...args: unknown[]) => Promise<void> {
  return async (...args) => {
    const action = (await load())[name] as (...given: unknown[]) => Promise<number | void>;
    process.exitCode = (await action(...args.slice(0, -1))) ?? 0;
  };
}

export function whole(text: string): number {
  if (!/^\d{1,9}$/.test(text)) throw new InvalidArgumentError("Expected a whole number.");
  return Number(text);
}

export function seconds(text: string): number {
  const [, amount, unit = ""] = /^(\d+(?:\.\d+)?)([smhd]?)$/i.exec(text) ?? [];
  if (!amount) throw new InvalidArgumentError("Expected a time such as 90s, 10m, 2h or 7d.");
  return Number(amount) * ({ m: 60, h: 3600, d: 86_400 }[unit.toLowerCase()] ?? 1);
}
