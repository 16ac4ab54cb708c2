#!/usr/bin/env node
import { CommanderError, type CommandUnknownOpts } from "@commander-js/extra-typings";
import { ApiError } from "../client/sdk/errors.js";
import { messageOf } from "../model/errors.js";
import { installAgent } from "../network/agent.js";
import { declareProgram } from "./declare/index.js";
import { exitCodes } from "./exit-codes.js";
import { adviceOnRefusal } from "./view/advice.js";
import { plain } from "./view/text.js";

// In `stackyard logs ID | head`, the reader closes the pipe early. That is no failure.
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  if (error.code === "EPIPE") process.exit();
});

/** The command that runs, once the arguments have been parsed. */
let running: CommandUnknownOpts | undefined;

try {
  await declareProgram()
    .hook("preAction", (_program, command) => {
      running = command;
      return installAgent(process.env);
    })
    .parseAsync();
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
  const advice = error instanceof ApiError && running ? adviceOnRefusal(error.code, running) : [];
  const lines = [`error: ${plain(stackTrace || messageOf(error))}`, ...advice];
  // The process would not end by itself if a failed worker still held its runners' channels open.
  process.stderr.write(`${lines.join("\n")}\n`, () => process.exit(exitCode));
}
