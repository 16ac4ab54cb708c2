import { Option, type Command } from "@commander-js/extra-typings";
import { actionsOf, apiCommand, options, type ApiFlags } from "./command.js";
import { seconds } from "./options.js";

const run = actionsOf(() => import("../commands/windows.js"));

const freeze = options()
  .requiredOption("--reason <text>", "why; it is shown on the work that has to wait")
  .option("--from <time>", "when it starts, such as 2026-12-23T18:00:00+01:00 (default: now)")
  .option("--until <time>", "when it ends")
  .addOption(new Option("--for <time>", "how long it lasts, such as 3d").argParser(seconds).conflicts("until"));

export type FreezeFlags = ApiFlags<[typeof freeze]>;

export function declareWindowCommands(program: Command): void {
  apiCommand(program, "freeze", freeze).description("hold back all rollouts, repairs and expiry").action(run("freeze"));
  apiCommand(program, "windows")
    .description("list the maintenance windows, and when each opens")
    .action(run("windows"));
  apiCommand(program, "freezes").description("list current and coming freezes").action(run("freezes"));
  apiCommand(program, "unfreeze <id>").description("lift a freeze").action(run("unfreeze"));
  apiCommand(program, "override <id>")
    .description("stop work waiting for a window, a freeze or another stack")
    .requiredOption("--reason <text>", "why; it is kept in the audit log")
    .action(run("override"));
}
