import { Option, type Command } from "commander";
import { apiCommand, lazy, many, seconds, whole } from "./shared.js";

const fleet = (): Promise<typeof import("../commands/fleet.js")> => import("../commands/fleet.js");
const rollouts = (): Promise<typeof import("../commands/rollout.js")> => import("../commands/rollout.js");

const actions = {
  pause: "start no more stacks",
  resume: "go on after a pause, or past the failures that halted it",
  approve: "let the next wave start",
  cancel: "stop it, and its running deployments",
  retry: "run the failed stacks again",
  rollback: "give the stacks that it changed their earlier inputs",
} as const;

export function declareFleetCommands(program: Command): void {
  program.commandsGroup("Fleet:");
  apiCommand(program, "configure <project/stack>", "change a stack's settings")
    .option("-l, --label <key=value>", "set a label; key- removes it", many)
    .option("--protected", "refuse destroy and expiry, and hold the queue on a possible orphan")
    .option("--no-protected")
    .addOption(
      new Option("--require-approval [when]", "for each up and destroy")
        .choices(["always", "destructive", "never"])
        .preset("always"),
    )
    .option("--hold-on-orphans", "hold the queue on a possible orphan, and do not resume")
    .option("--no-hold-on-orphans")
    .option("--rollback-on-failure", "after a failed up, deploy the last good inputs")
    .option("--no-rollback-on-failure")
    .option("--supersede", "a newer queued up takes the place of older ones")
    .option("--no-supersede")
    .option("--drift <cron>", "check for drift on this schedule, in UTC")
    .option("--no-drift")
    .option("--repair", "with --drift: repair what it finds")
    .option("--ttl <time>", "destroy the stack this long from now, such as 7d", seconds)
    .option("--no-ttl")
    .option("--depends-on <project/stack>", "given, they replace the stack's", many)
    .option("--no-depends-on")
    .option("--create", "for a stack that has had no up yet")
    .action(lazy(fleet, "configure"));
  for (const action of ["pause", "resume"] as const) {
    apiCommand(program, `${action} [project/stack]`, `${action} a stack's queue`)
      .option("--all", "every stack's")
      .action(lazy(fleet, action));
  }

  const rollout = program.command("rollout").description("deploy to many stacks, in waves");
  apiCommand(rollout, "start", "start a rollout (the default)", true)
    .option("-l, --selector <labels>", "such as tier=free,region!=eu")
    .option("--project <name>", "only this project's stacks")
    .option("-s, --set <key=value>", "change one input of each stack", many)
    .option("--waves <list>", "how much of the fleet is done after each wave, such as 1,10%,100%")
    .option("--max-parallel <count>", "stacks at once (default: 10)", whole)
    .option("--max-failures <count>", "failures to tolerate; one more halts it (default: 0)", whole)
    .option("--soak <time>", "the wait between waves, such as 10m", seconds)
    .option("--approve-waves", "wait for approval between waves")
    .option("--dry-run", "preview each stack, and group them by their changes")
    .option("--destroy", "destroy the stacks, those that depend on others first")
    .option("--allow-deletes", "as for up")
    .option("--rollback-on-failure", "as for up")
    .option("-m, --message <text>", "a note for the history")
    .option("-y, --yes", "do not ask before a destroy")
    .option("-d, --detach", "print its ID, and do not follow it")
    .action(lazy(rollouts, "start"));
  apiCommand(rollout, "list", "list recent rollouts").action(lazy(rollouts, "list"));
  apiCommand(rollout, "status <id>", "show a rollout")
    .option("-f, --follow", "draw it until it stops")
    .action(lazy(rollouts, "status"));
  for (const [action, description] of Object.entries(actions)) {
    const command = apiCommand(rollout, `${action} <id>`, description).option("-d, --detach", "do not follow it");
    command.action((id: string, options: object) => lazy(rollouts, "steer")(action, id, options, command));
  }
}
