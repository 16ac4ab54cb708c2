import type { Command } from "@commander-js/extra-typings";
import { actionsOf, apiCommand } from "./command.js";
import { csv, wholeNumber } from "./options.js";

const checks = actionsOf(() => import("../commands/checks.js"));

export function declareCheckCommands(program: Command): void {
  apiCommand(program, "check <project/stack>").description("run a stack's checks now").action(checks("check"));
  apiCommand(program, "measurements <id|project/stack>", csv)
    .description("list what the checks of a stack, a deployment or a rollout found")
    .option("--check <name>", "only this check's")
    .option("-n, --limit <count>", "how many to list, newest first (default: 50)", wholeNumber)
    .action(checks("measurements"));
}
