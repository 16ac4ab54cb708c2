import { Option, type Command } from "@commander-js/extra-typings";
import { apiCommand, csvOption, wholeNumber } from "./shared.js";

/** For the commands that deploy. */
export const versionOptions = {
  version: new Option("--version <version>", "an ID, a commit, a branch, a tag, latest or current"),
  versionOf: new Option("--version-of <project/stack>", "the version that this stack runs").conflicts("version"),
};

export function declareVersionCommands(program: Command): void {
  program.commandsGroup("Code:");
  declareSources(program);
  declareVersions(program);
}

function declareSources(program: Command): void {
  apiCommand(program, "sources", "list the sources of code, and how their last sync went").action(async (flags) => {
    const { sources } = await import("../commands/versions.js");
    await sources(flags);
  });

  apiCommand(program, "sync <source>", "read a source now").action(async (source, flags) => {
    const { sync } = await import("../commands/versions.js");
    await sync(source, flags);
  });
}

function declareVersions(program: Command): void {
  apiCommand(program, "versions <program>", "list a program's versions, newest first")
    .option("-n, --limit <count>", "only the newest", wholeNumber)
    .addOption(csvOption)
    .action(async (name, flags) => {
      const { versions } = await import("../commands/versions.js");
      await versions(name, flags);
    });

  apiCommand(program, "promote <program> <version>", "make a version the one that new stacks get").action(
    async (name, version, flags) => {
      const { promote } = await import("../commands/versions.js");
      await promote(name, version, flags);
    },
  );

  apiCommand(program, "block <program> <version>", "keep stacks from moving to a version")
    .requiredOption("--reason <text>", "what those who try are told")
    .action(async (name, version, flags) => {
      const { block } = await import("../commands/versions.js");
      await block(name, version, flags);
    });

  apiCommand(program, "unblock <program> <version>", "lift a block").action(async (name, version, flags) => {
    const { unblock } = await import("../commands/versions.js");
    await unblock(name, version, flags);
  });
}
