#!/usr/bin/env node
// Declares the commands. Each loads its code only when it runs, so that the small ones start quickly.
import { Command, CommanderError } from "commander";
import { messageOf } from "../model/errors.js";
import { declareDeployCommands } from "./declare/deploy.js";
import { declareFleetCommands } from "./declare/fleet.js";
import { declareInspectCommands } from "./declare/inspect.js";
import { declareServiceCommands } from "./declare/service.js";
import { exitCodes } from "./exit-codes.js";
import { plain } from "./view/text.js";

const program = new Command("stackyard")
  .description("Runs Pulumi stacks on request, on Temporal.")
  .showHelpAfterError("Run it with --help for its options.")
  .exitOverride();
for (const declare of [declareDeployCommands, declareInspectCommands, declareFleetCommands, declareServiceCommands]) {
  declare(program);
}

// As `stackyard logs ID | head` expects.
process.stdout.on("error", (error: NodeJS.ErrnoException) => error.code === "EPIPE" && process.exit());

try {
  await program.parseAsync();
} catch (error) {
  if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? 0 : exitCodes.refused;
  else {
    const expected = error instanceof Error && ["StackyardError", "ApiError"].includes(error.name);
    const text = (!expected && error instanceof Error && error.stack) || messageOf(error);
    // Outright, since a worker that has failed may still hold its runners' channels open.
    process.stderr.write(`error: ${plain(text)}\n`, () =>
      process.exit(expected ? exitCodes.refused : exitCodes.failed),
    );
  }
}
