import { Option, type Command } from "commander";
import { apiCommand, lazy, many, seconds } from "./shared.js";

const deploy = (): Promise<typeof import("../commands/deploy.js")> => import("../commands/deploy.js");
const steer = (): Promise<typeof import("../commands/steer.js")> => import("../commands/steer.js");

const descriptions = {
  up: "create or update a stack",
  preview: "show what an up would change",
  refresh: "read the real resources into a stack's state",
  destroy: "delete a stack's resources, and the stack",
  "detect-drift": "compare a stack's state with the real resources",
} as const;

export function declareDeployCommands(program: Command): void {
  program.commandsGroup("Deploy:");
  for (const [operation, description] of Object.entries(descriptions)) {
    const command = apiCommand(program, `${operation} <project/stack>`, description);
    if (operation === "up" || operation === "preview") {
      command
        .option("-p, --program <name>", "the program (default: the stack's)")
        .option("-i, --inputs <file>", "replace the inputs with a YAML or JSON file; - is stdin")
        .option("-s, --set <key=value>", "change one input; a.b=1 nests, and null deletes", many);
    }
    command
      .option("--secrets <file>", "secrets from a YAML, JSON or KEY=value file; - is stdin")
      .option("--secret-env <name[=VAR]>", "one secret from an environment variable", many)
      .option("--secret-file <name=file>", "one secret from a whole file; - is stdin", many)
      .option("-c, --config <key=value>", "Pulumi config; null deletes", many)
      .option("--secret-config <file>", "secret Pulumi config from a file; - is stdin")
      .option("--profile <name>", "a credential profile; given, they replace the stack's", many)
      .option("-t, --target <urn>", "only this resource", many)
      .option("-m, --message <text>", "a note for the history")
      .option("--timeout <time>", "the limit on its running time, such as 30m", seconds)
      .option("--idempotency-key <key>", "the same key and request give the same deployment")
      .option("-d, --detach", "print its ID, and do not follow it")
      .option("-v, --verbose", "show the engine's log as it runs");
    if (operation !== "refresh" && operation !== "detect-drift") {
      command.addOption(
        new Option("--refresh <how>", "refresh first, or within the update").choices(["true", "false", "combined"]),
      );
      command.option("--no-refresh", "do not refresh first");
    }
    if (operation === "up" || operation === "destroy") {
      command
        .option("--require-approval", "preview, and wait for approval")
        .option("--allow-deletes", "let it delete or replace after a takeover or a change of program")
        .option("-y, --yes", "do not ask before a destroy");
    }
    if (operation === "up") {
      command
        .option("--rollback-on-failure", "if it fails, deploy the last good inputs")
        .option("--no-health", "skip the health gate")
        .option("--health-timeout <time>", "how long the health gate waits", seconds);
    }
    command.action((stack: string, options: object) => lazy(deploy, "deploy")(operation, stack, options, command));
  }

  apiCommand(program, "cancel <id|project/stack>", "stop a deployment; steps in flight finish")
    .option("-f, --force", "kill the engine, which may leave orphans")
    .action(lazy(steer, "cancel"));
  for (const action of ["approve", "reject"] as const) {
    apiCommand(program, `${action} <id|project/stack>`, `${action} a deployment that waits for approval`)
      .option("--comment <text>", "why")
      .option("--digest <digest>", "only if these are still the changes that wait")
      .action(lazy(steer, action));
  }

  program.commandsGroup("Repair:");
  apiCommand(program, "orphans [project/stack]", "list creates that were cut off").action(lazy(steer, "orphans"));
  apiCommand(program, "adopt <urn> <id>", "import a possible orphan that exists").action(lazy(steer, "adopt"));
  apiCommand(program, "dismiss <urn>", "drop the report of a possible orphan").action(lazy(steer, "dismiss"));
  apiCommand(program, "unlock <project/stack>", "remove a stack's lock, whoever holds it")
    .option("-y, --yes", "do not ask")
    .action(lazy(steer, "unlock"));
}
