import type { Command } from "@commander-js/extra-typings";
import { actionsOf, command, json, options } from "./command.js";
import { repeatable, wholeNumber } from "./options.js";

const init = actionsOf(() => import("../commands/init.js"));
const dev = actionsOf(() => import("../dev/dev.js"));
const service = actionsOf(() => import("../commands/service.js"));
const supervise = actionsOf(() => import("../commands/supervise.js"));
const doctor = actionsOf(() => import("../commands/doctor.js"));

const settings = options()
  .option("--settings <file>", "the settings file (default: stackyard.yaml, if it is there)")
  .option("--data-dir <dir>", "where it keeps its files (default: .stackyard)")
  .option("--programs <dir>", "a folder of your own programs", repeatable);

export function declareServiceCommands(program: Command): void {
  program.commandsGroup("Run the service:");
  command(program, "init [dir]").description("write a starter program and settings").action(init("init"));

  command(program, "dev", settings)
    .description("run all of Stackyard on this machine")
    .option("--port <port>", "the API's port (default: 7420)", wholeNumber)
    .action(dev("dev"));

  command(program, "serve", settings)
    .description("run the API")
    .option("--host <address>", "the address to listen on (default: 127.0.0.1)")
    .option("--port <port>", "the port to listen on (default: 7420)", wholeNumber)
    .action(service("serve"));

  command(program, "worker", settings)
    .description("run a worker")
    .option(
      "--slots <count>",
      "how many deployments it runs at once (default: twice the cores, at least 4, as memory allows)",
      wholeNumber,
    )
    .option("--pool <name>", "serve the stacks of this pool (default: default)")
    .option("--health-port <port>", "serve probes and metrics on this port", wholeNumber)
    .option("--host <address>", "the address of that port (default: 127.0.0.1)")
    .option("--supervise", "restart it after a crash, so that its container and its running updates survive")
    .action((flags) => (flags.supervise ? supervise("supervise")() : service("worker")(flags)));

  command(program, "doctor", settings, json)
    .description("check the tools, Temporal, the store and the state backend")
    .action(doctor("doctor"));
  command(program, "after-restore", settings)
    .description("make a restored database safe to start")
    .action(service("afterRestore"));
  command(program, "rotate-key", settings)
    .description("encrypt the store again with the current key")
    .action(service("rotateKey"));
}
