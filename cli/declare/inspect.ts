import type { Command } from "commander";
import { apiCommand, json, lazy, whole } from "./shared.js";

const inspect = (): Promise<typeof import("../commands/inspect.js")> => import("../commands/inspect.js");

export function declareInspectCommands(program: Command): void {
  program.commandsGroup("Inspect:");
  apiCommand(program, "status [id|project/stack]", "show a deployment or a stack, or list recent deployments")
    .option("-n, --limit <count>", "how many deployments to list", whole)
    .action(lazy(inspect, "status"));
  apiCommand(program, "logs <id|project/stack>", "print a deployment's log")
    .option("-f, --follow", "keep printing until it ends")
    .action(lazy(inspect, "logs"));
  apiCommand(program, "stacks", "list stacks")
    .option("--project <name>", "only this project's")
    .option("-l, --selector <labels>", "such as tier=free,region!=eu")
    .option("--drifted", "only those that have drifted")
    .action(lazy(inspect, "stacks"));
  apiCommand(program, "outputs <project/stack> [name]", "print a stack's outputs, or one of them")
    .option("--show-secrets", "needs a token with the scope secrets")
    .action(lazy(inspect, "outputs"));
  apiCommand(program, "programs [name]", "list programs, or show one's inputs")
    .option("--example", "print only its example inputs file")
    .action(lazy(() => import("../commands/programs.js"), "programs"));
  program
    .command("health <file>")
    .description("rate Kubernetes manifests; - is stdin")
    .option("--settings <file>", "the settings file with your own rules")
    .addOption(json())
    .action(async (file: string, options: { json?: boolean; settings?: string }) => {
      const [{ health }, { loadSettings }] = await Promise.all([
        import("../commands/health.js"),
        import("../settings.js"),
      ]);
      process.exitCode = await health(file, options, (await loadSettings(options)).health.rules);
    });
}
