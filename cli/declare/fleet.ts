import { Option, type Command } from "@commander-js/extra-typings";
import type { RolloutAction } from "../../model/rollouts/rollout.js";
import { actionsOf, apiCommand, defaultCommand, options, type ApiFlags } from "./command.js";
import { csv, detach, message, repeatable, seconds, stackValues, version, wholeNumber } from "./options.js";
import { declareSharedValues } from "./shared-values.js";
import { declareWindowCommands } from "./windows.js";

const runApply = actionsOf(() => import("../commands/apply.js"));
const runConfigure = actionsOf(() => import("../commands/configure.js"));
const runRollout = actionsOf(() => import("../commands/rollout.js"));

/** How a rollout goes through its stacks. */
const pace = options(message, detach)
  .option("--waves <list>", "how much is done after each wave, or its labels: canary=true,10%,100%")
  .option("--by <label>", "waves count this label's values, so that a tenant's stacks go together")
  .option("--max-parallel <count>", "stacks at once (default: 10)", wholeNumber)
  .option("--max-failures <count>", "failures to tolerate; one more halts it (default: 0)", wholeNumber)
  .addOption(
    new Option("--on-failure <action>", "after too many failures, or a failed check").choices(["halt", "rollback"]),
  )
  .option("--soak <time>", "the wait between waves, such as 10m", seconds)
  .option("--approve-waves", "wait for approval between waves")
  .option("--allow-deletes", "as for up")
  .option("--rollback-on-failure", "as for up")
  .option("--override <reason>", "pass windows and freezes; needs the scope approve");

const apply = options(pace)
  .option("--dry-run", "only show the plan")
  .option("--prune", "destroy the stacks that an earlier list had, and this one lacks")
  .option("-l, --selector <labels>", "prune only among these")
  .option("--project <name>", "prune in this project (default: those of the list)")
  .option("-y, --yes", "do not ask; a script needs it to prune");

const requireApproval = new Option("--require-approval [when]", "for each up and destroy")
  .choices(["always", "destructive", "never"])
  .preset("always" as const);

const configure = options()
  .option("--selector <labels>", "in place of a stack, such as tier=free,region!=eu")
  .option("--project <name>", "in place of a stack: this project's")
  .option("-p, --program <name>", "in place of a stack: this program's")
  .option("-l, --label <key=value>", "set a label; key- removes it", repeatable)
  .option("--pool <name>", "only the workers of this pool run it")
  .option("--protected", "refuse destroy and expiry, and hold the queue on a possible orphan")
  .option("--no-protected")
  .option("--pinned", "keep its version through rollouts, and when its source follows")
  .option("--no-pinned")
  .addOption(requireApproval)
  .option("--approvers <count>", "how many different people an approval takes", wholeNumber)
  .option("--separate-approver", "whoever asked for a deployment cannot approve it")
  .option("--no-separate-approver")
  .option("--hold-on-orphans", "hold the queue on a possible orphan (the default)")
  .option("--no-hold-on-orphans", "go on, though that may make a resource twice")
  .option("--readable-by <project>", "this project's stacks may reference its outputs", repeatable)
  .option("--no-readable-by")
  .option("--readable-by-selector <labels>", "only the stacks with these labels may")
  .option("--rollback-on-failure", "after a failed up, deploy the last good version and inputs")
  .option("--no-rollback-on-failure")
  .option("--supersede", "a newer queued up takes the place of older ones")
  .option("--no-supersede")
  .addOption(new Option("--on-stale <action>", "when outputs that it reads have changed").choices(["mark", "up"]))
  .option("--drift <cron>", "check for drift on this schedule, in UTC")
  .option("--no-drift")
  .option("--repair", "with --drift: repair what it finds")
  .option("--window <cron>", "rollouts, repairs and expiry wait for a window that opens on this schedule")
  .option("--no-window")
  .option("--window-minutes <count>", "with --window: how long it stays open", wholeNumber)
  .option("--timezone <name>", "with --window: such as Europe/Berlin (default: UTC)")
  .option("--ttl <time>", "destroy the stack this long from now, such as 7d", seconds)
  .option("--no-ttl")
  .option("--depends-on <project/stack>", "given, they replace the stack's", repeatable)
  .option("--no-depends-on")
  .option("--create", "for a stack that has had no up yet");

const all = options().option("--all", "every stack's");

/** What a rollout does, and to which stacks. With `--from`, the dry run has decided these. */
const work = options(version, stackValues)
  .option("-l, --selector <labels>", "such as tier=free,region!=eu")
  .option("--stack <project/stack>", "only these", repeatable)
  .option("--project <name>", "only this project's stacks")
  .option("-p, --program <name>", "only this program's stacks")
  .option("--stale", "only the stale stacks, and then those that this makes stale")
  .option("--promote", "if it succeeds, new stacks get its version too")
  .option("-s, --set <key=value>", "change one input of each stack", repeatable)
  .option("--dry-run", "preview each stack, and group them by their changes and violations")
  .option("--destroy", "destroy the stacks, those that depend on others first")
  .addOption(new Option("--detect-drift", "check the stacks for drift").conflicts("destroy"))
  .addOption(new Option("--refresh", "only refresh the stacks").conflicts(["destroy", "detectDrift"]));

const fixedByDryRun = [...work.options.map((option) => option.attributeName()), "allowDeletes", "rollbackOnFailure"];

const start = options(pace, work)
  .addOption(new Option("--from <id>", "ship a dry run: its stacks, versions and values").conflicts(fixedByDryRun))
  .option("-y, --yes", "do not ask before a destroy; a script needs it");

export type PaceFlags = ApiFlags<[typeof pace]>;
export type ApplyFlags = ApiFlags<[typeof apply]>;
export type ConfigureFlags = ApiFlags<[typeof configure]>;
export type StartFlags = ApiFlags<[typeof start]>;

const rolloutActions: [action: RolloutAction, description: string][] = [
  ["pause", "start no more stacks"],
  ["resume", "go on after a pause, or past the failures that halted it"],
  ["approve", "let the next wave start"],
  ["cancel", "stop it, and its running deployments"],
  ["retry", "run the failed stacks again"],
  ["rollback", "give the stacks that it changed their earlier version and inputs"],
];

export function declareFleetCommands(program: Command): void {
  program.commandsGroup("Fleet:");
  apiCommand(program, "apply <file>", apply)
    .description("make the fleet match a CSV or YAML list of tenants; - is stdin")
    .action(runApply("apply"));
  apiCommand(program, "configure [project/stack]", configure)
    .description("change the settings of a stack, or of all that match")
    .action(runConfigure("configure"));
  apiCommand(program, "pause [project/stack]", all).description("pause a stack's queue").action(runConfigure("pause"));
  apiCommand(program, "resume [project/stack]", all)
    .description("resume a stack's queue")
    .action(runConfigure("resume"));
  declareRollouts(program.command("rollout").description("deploy to many stacks, in waves"));
  declareSharedValues(program.command("shared").description("inputs, config and secrets for many stacks"));
  declareWindowCommands(program);
}

function declareRollouts(rollout: Command): void {
  defaultCommand(rollout, "start", start).description("start a rollout (the default)").action(runRollout("start"));
  apiCommand(rollout, "list", csv).description("list recent rollouts").action(runRollout("list"));
  apiCommand(rollout, "status <id>")
    .description("show a rollout")
    .option("-f, --follow", "draw it until it stops")
    .action(runRollout("status"));
  for (const [action, description] of rolloutActions) {
    apiCommand(rollout, `${action} <id>`)
      .description(description)
      .option("-d, --detach", "do not follow it")
      .action((id, flags) => runRollout("steer")(action, id, flags));
  }
}
