import { Option, type Command } from "@commander-js/extra-typings";
import { apiCommand, seconds } from "./shared.js";

const load = (): Promise<typeof import("../commands/windows.js")> => import("../commands/windows.js");

export function declareWindowCommands(program: Command): void {
  apiCommand(program, "freeze", "keep rollouts, repairs and expiry from starting, on every stack")
    .requiredOption("--reason <text>", "what those who wait are told")
    .option("--from <time>", "such as 2026-12-23T18:00:00+01:00 (default: now)")
    .option("--until <time>", "when it ends")
    .addOption(new Option("--for <time>", "how long it lasts, such as 3d").argParser(seconds).conflicts("until"))
    .action(async (flags) => (await load()).freeze(flags));

  apiCommand(program, "freezes", "list the freezes that have not ended").action(async (flags) =>
    (await load()).freezes(flags),
  );

  apiCommand(program, "unfreeze <id>", "lift a freeze").action(async (id, flags) => (await load()).lift(id, flags));

  apiCommand(program, "override <id>", "let a rollout or a queued deployment pass windows and freezes")
    .requiredOption("--reason <text>", "why; it stays on record")
    .action(async (id, flags) => (await load()).override(id, flags));
}
