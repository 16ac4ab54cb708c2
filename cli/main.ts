#!/usr/bin/env node
// Declares the commands. Each loads its code only when it runs, so that the small ones start quickly.
import { Command, CommanderError } from "@commander-js/extra-typings";
import { messageOf } from "../model/errors.js";
import { declareDeployCommands } from "./declare/deploy.js";
import { declareFleetCommands } from "./declare/fleet.js";
import { declareIdentityCommands } from "./declare/identity.js";
import { declareInspectCommands } from "./declare/inspect.js";
import { declareServiceCommands } from "./declare/service.js";
import { declareStateCommands } from "./declare/state.js";
import { declareVersionCommands } from "./declare/versions.js";
import { exitCodes } from "./exit-codes.js";
import { version } from "./version.js";
import { plain } from "./view/text.js";

const program = new Command("stackyard")
  .description("Runs Pulumi stacks on request, on Temporal.")
  .version(version, "-V, --version", "print Stackyard's version")
  // The flag above counts only before the command's name, so that a command can have a --version of its own.
  .enablePositionalOptions()
  .showHelpAfterError("Run it with --help for its options.")
  .exitOverride();
declareDeployCommands(program);
declareInspectCommands(program);
declareStateCommands(program);
declareFleetCommands(program);
declareVersionCommands(program);
declareIdentityCommands(program);
declareServiceCommands(program);

// In `stackyard logs ID | head`, the reader closes the pipe early. That is no failure.
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  if (error.code === "EPIPE") process.exit();
});

try {
  await program.parseAsync();
} catch (error) {
  reportFailure(error);
}

function reportFailure(error: unknown): void {
  if (error instanceof CommanderError) {
    // Commander has printed the help, the version or its own message.
    process.exitCode = error.exitCode === 0 ? exitCodes.succeeded : exitCodes.refused;
    return;
  }
  const isRefusal = error instanceof Error && ["StackyardError", "ApiError"].includes(error.name);
  const stackTrace = error instanceof Error && !isRefusal ? error.stack : undefined;
  const exitCode = isRefusal ? exitCodes.refused : exitCodes.failed;
  // The process would not end by itself if a failed worker still held its runners' channels open.
  process.stderr.write(`error: ${plain(stackTrace || messageOf(error))}\n`, () => process.exit(exitCode));
}
