import type { Command } from "@commander-js/extra-typings";
import { repeatable, wholeNumber } from "./shared.js";

/** The options of every command that reads the service's settings. */
type SettingOptions = { settings?: string; dataDir?: string; programs?: string[] };

export function declareServiceCommands(program: Command): void {
  program.commandsGroup("Run the service:");

  program
    .command("init [dir]")
    .description("write a starter program and settings")
    .action(async (folder) => {
      const { init } = await import("../commands/init.js");
      init(folder);
    });

  serviceCommand(program, "dev", "run Temporal, its UI, the API and a worker, on this machine")
    .option("--port <port>", "the API's port (default: 7420)", wholeNumber)
    .action(async (flags) => {
      const { dev } = await import("../dev/dev.js");
      await dev(flags);
    });

  serviceCommand(program, "serve", "run the API")
    .option("--host <address>", "the address to listen on (default: 127.0.0.1)")
    .option("--port <port>", "default: 7420", wholeNumber)
    .action(async (flags) => {
      const { serve } = await import("../commands/service.js");
      await serve(flags);
    });

  serviceCommand(program, "worker", "run a worker")
    .option("--slots <count>", "engines at once (default: twice the cores, at least 4, as memory allows)", wholeNumber)
    .option("--pool <name>", "serve the stacks of this pool (default: default)")
    .option("--health-port <port>", "answer probes and give metrics on this port", wholeNumber)
    .option("--host <address>", "the address of that port (default: 127.0.0.1)")
    .option("--supervise", "restart it when it crashes, so that its container and its engines live on")
    .action(async (flags) => {
      if (flags.supervise) {
        const { supervise } = await import("../commands/supervise.js");
        process.exitCode = await supervise();
      } else {
        const { worker } = await import("../commands/service.js");
        await worker(flags);
      }
    });

  serviceCommand(program, "doctor", "check the tools, Temporal, the store and the state backend")
    .option("--json", "print JSON")
    .action(async (flags) => {
      const { doctor } = await import("../commands/doctor.js");
      process.exitCode = await doctor(flags);
    });

  serviceCommand(program, "after-restore", "make a store from a backup safe to start").action(async (flags) => {
    const { afterRestore } = await import("../commands/service.js");
    await afterRestore(flags);
  });

  serviceCommand(program, "rotate-key", "encrypt the store again with the current key").action(async (flags) => {
    const { rotateKey } = await import("../commands/service.js");
    await rotateKey(flags);
  });
}

function serviceCommand(program: Command, name: string, description: string): Command<[], SettingOptions> {
  return program
    .command(name)
    .description(description)
    .option("--settings <file>", "the settings file (default: stackyard.yaml, if it is there)")
    .option("--data-dir <dir>", "where it keeps its files (default: .stackyard)")
    .option("--programs <dir>", "a folder of your own programs", repeatable);
}
