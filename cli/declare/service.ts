import type { Command } from "commander";
import { json, lazy, many, whole } from "./shared.js";

const service = (): Promise<typeof import("../commands/service.js")> => import("../commands/service.js");

export function declareServiceCommands(program: Command): void {
  program.commandsGroup("Run the service:");
  const command = (name: string, description: string): Command =>
    program
      .command(name)
      .description(description)
      .option("--settings <file>", "the settings file (default: stackyard.yaml, if it is there)")
      .option("--data-dir <dir>", "where it keeps its files (default: .stackyard)")
      .option("--programs <dir>", "a folder of your own programs", many);

  program
    .command("init [dir]")
    .description("write a starter program and settings")
    .action(lazy(() => import("../commands/init.js"), "init"));
  command("dev", "run Temporal, its UI, the API and a worker, on this machine")
    .option("--port <port>", "the API's port (default: 7420)", whole)
    .action(lazy(() => import("../dev/dev.js"), "dev"));
  command("serve", "run the API")
    .option("--host <address>", "the address to listen on (default: 127.0.0.1)")
    .option("--port <port>", "default: 7420", whole)
    .action(lazy(service, "serve"));
  command("worker", "run a worker")
    .option("--slots <count>", "engines at once (default: twice the cores, at least 4, as memory allows)", whole)
    .option("--supervise", "restart it when it crashes, so that its container and its engines live on")
    .action((options: { supervise?: boolean }, self: Command) =>
      options.supervise
        ? lazy(() => import("../commands/supervise.js"), "supervise")(self)
        : lazy(service, "worker")(options, self),
    );
  command("doctor", "check the tools, Temporal, the store and the state backend")
    .addOption(json())
    .action(lazy(() => import("../commands/doctor.js"), "doctor"));
  command("rotate-key", "encrypt the store again with the current key").action(lazy(service, "rotateKey"));
}
