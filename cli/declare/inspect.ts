import { Option, type Command } from "@commander-js/extra-typings";
import { actionsOf, apiCommand, command, json, options, type FlagsOf } from "./command.js";
import { csv, timeOrAgo, wholeNumber } from "./options.js";

const inspect = actionsOf(() => import("../commands/inspect.js"));
const programs = actionsOf(() => import("../commands/programs.js"));
const overview = actionsOf(() => import("../commands/overview.js"));
const failures = actionsOf(() => import("../commands/failures.js"));
const graph = actionsOf(() => import("../commands/graph.js"));
const checks = actionsOf(() => import("../commands/checks.js"));
const health = actionsOf(() => import("../commands/health.js"));

/** The filters of a list of deployments. */
const search = options()
  .option("--since <time>", "list only those since then, such as 2h, 2027-01-04 or 2027-01-04T08:00:00Z", timeOrAgo)
  .option("--until <time>", "list only those before then, in the same forms", timeOrAgo)
  .option("--actor <name>", "list only those that this person or token asked for")
  .option("--error <text>", "list only those with this in their error's code or message")
  .option("--cause <cause>", "list only those that failed with this cause");

const scope = options()
  .option("--project <name>", "only this project's stacks")
  .option("-l, --selector <labels>", "only those with these labels, such as tier=free,region!=eu")
  .option("-p, --program <name>", "only this program's stacks");

export type SearchFlags = FlagsOf<[typeof search]>;

export function declareInspectCommands(program: Command): void {
  program.commandsGroup("Inspect:");
  apiCommand(program, "status [id|project/stack]", csv, search)
    .description("show a deployment or a stack, or list recent deployments")
    .option("-n, --limit <count>", "how many deployments to list", wholeNumber)
    .action(inspect("status"));

  apiCommand(program, "logs <id|project/stack>")
    .description("print a deployment's log")
    .option("-f, --follow", "keep printing until it ends")
    .addOption(new Option("--search <text>", "only the lines with this text, each with its number").conflicts("follow"))
    .action(inspect("logs"));

  apiCommand(program, "stacks", csv, scope)
    .description("list stacks")
    .option("--version <version>", "only those on this version")
    .option("--search <text>", "only those with this in their name")
    .option("--behind", "only those that are not on their program's current version")
    .option("--drifted", "only those that have drifted")
    .option("--failed", "only those that failed or are partly updated, each with the cause")
    .option("--cause <cause>", "only those whose last update failed with this cause")
    .option("--held", "only those that are paused, or held by possible orphans")
    .option("--awaiting-approval", "only those that wait for an approval")
    .option("--stale", "only those that read outputs which have changed since")
    .addOption(
      new Option("--export", "print them as a YAML list that apply can read, without secrets").conflicts("csv"),
    )
    .action(inspect("stacks"));

  apiCommand(program, "failures", csv, scope)
    .description("group the stacks whose last update failed by their cause")
    .action(failures("failures"));

  apiCommand(program, "graph <project/stack>")
    .description("show what a stack depends on, and what depends on it")
    .addOption(new Option("--mermaid", "print a Mermaid diagram").conflicts("json"))
    .option("-n, --limit <count>", "how many dependents to show (default: 200)", wholeNumber)
    .action(graph("graph"));

  apiCommand(program, "outputs <project/stack> [name]")
    .description("print a stack's outputs, or one of them")
    .option("--show-secrets", "show secret outputs too, if you may see secrets")
    .action(inspect("outputs"));

  apiCommand(program, "programs [name]")
    .description("list programs, or show one's inputs")
    .option("--version <version>", "with a name: show the inputs of this version (default: current)")
    .option("--example", "print only its example inputs file")
    .action(programs("programs"));

  apiCommand(program, "overview")
    .description("count the stacks, by condition and by version")
    .action(overview("overview"));
  apiCommand(program, "workers").description("list the workers").action(overview("workers"));
  apiCommand(program, "profiles")
    .description("list the credential profiles that you may use")
    .action(overview("profiles"));

  apiCommand(program, "check <project/stack>").description("run a stack's checks now").action(checks("check"));
  apiCommand(program, "measurements <id|project/stack>", csv)
    .description("list what the checks of a stack, a deployment or a rollout found")
    .option("--check <name>", "only this check's")
    .option("-n, --limit <count>", "how many to list, newest first (default: 50)", wholeNumber)
    .action(checks("measurements"));
  command(program, "health <file>", json)
    .description("check the health of the Kubernetes objects in a file")
    .option("--settings <file>", "the settings file with your own rules")
    .action(health("health"));
}
