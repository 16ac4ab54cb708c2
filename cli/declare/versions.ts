import type { Command } from "@commander-js/extra-typings";
import { actionsOf, apiCommand } from "./command.js";
import { csv, wholeNumber } from "./options.js";

const run = actionsOf(() => import("../commands/versions.js"));

export function declareVersionCommands(program: Command): void {
  program.commandsGroup("Code:");
  apiCommand(program, "sources").description("list the sources of code and their last sync").action(run("sources"));
  apiCommand(program, "sync <source>").description("fetch a source's newest code now").action(run("sync"));
  apiCommand(program, "versions <program>", csv)
    .description("list a program's versions, newest first")
    .option("-n, --limit <count>", "how many of the newest to list", wholeNumber)
    .action(run("versions"));
  apiCommand(program, "promote <program> <version>")
    .description("make a version the one that new stacks get")
    .action(run("promote"));
  apiCommand(program, "block <program> <version>")
    .description("keep stacks from moving to a version")
    .requiredOption("--reason <text>", "why; whoever tries to deploy it sees this")
    .action(run("block"));
  apiCommand(program, "unblock <program> <version>").description("lift a block").action(run("unblock"));
}
