import { Option, type Command } from "@commander-js/extra-typings";
import type { RolloutAction } from "../../model/rollouts/rollout.js";
import { actionsOf, apiCommand, defaultCommand, options, type ApiFlags } from "./command.js";
import { csv, detach, message, repeatable, seconds, stackValues, version, wholeNumber } from "./options.js";
import { declareSharedValues } from "./shared-values.js";
import { declareWindowCommands } from "./windows.js";

const runApply = actionsOf(() => import("../commands/apply.js"));
const runConfigure = actionsOf(() => import("../commands/configure.js"));
const runTenants = actionsOf(() => import("../commands/tenants.js"));
const runRollout = actionsOf(() => import("../commands/rollout.js"));

/** How a rollout goes through its stacks. */
const pace = options(message, detach)
  .optionsGroup("Pace and safety:")
  .option("--waves <list>", "each wave's labels, or how much is done after it, such as canary=true,10%,100%")
  .option("--by <label>", "keep stacks with the same value of this label in one wave, such as tenant")
  .option("--max-parallel <count>", "how many stacks to deploy at once (default: 10)", wholeNumber)
  .option("--max-failures <count>", "how many stacks may fail before it halts (default: 0)", wholeNumber)
  .addOption(
    new Option("--on-failure <action>", "what to do after too many failures, or a failed check").choices([
      "halt",
      "rollback",
    ]),
  )
  .option("--soak <time>", "how long to wait, and repeat the checks, after each wave, such as 10m", seconds)
  .option("--approve-waves", "wait for approval between waves")
  .option("--allow-deletes", "allow deletes and replacements after a takeover or a change of program")
  .option("--rollback-on-failure", "roll back each stack whose update fails")
  .option("--no-checks", "do not run the checks that the version declares")
  .option("--override <reason>", "do not wait for windows and freezes, if you may approve");

const apply = options(pace)
  .option("--dry-run", "only show the plan")
  .option("--prune", "destroy the stacks that were in an earlier list and are missing from this one")
  .option("-l, --selector <labels>", "prune only stacks with these labels")
  .option("--project <name>", "prune only in this project (default: the list's projects)")
  .option("-y, --yes", "go ahead without asking; a script needs this to prune");

const requireApproval = new Option("--require-approval [when]", "which updates and destroys wait for approval")
  .choices(["always", "destructive", "never"])
  .preset("always" as const);

const configure = options()
  .option("--create", "allow a stack that has not been deployed yet")
  .optionsGroup("Many stacks, in place of one:")
  .option("--selector <labels>", "every stack with these labels, such as tier=free,region!=eu")
  .option("--project <name>", "every stack of this project")
  .option("-p, --program <name>", "every stack of this program")
  .optionsGroup("Settings:")
  .option("--label <key=value>", "set a label, or remove one with key-", repeatable)
  .option("--pool <name>", "run it only on the workers of this pool")
  .option("--protected", "keep it from being destroyed or expiring")
  .option("--no-protected", "let it be destroyed again")
  .option("--pinned", "keep it on its version through rollouts and new commits")
  .option("--no-pinned", "let rollouts and new commits change its version")
  .addOption(requireApproval)
  .option("--approvers <count>", "how many different people must approve", wholeNumber)
  .option("--separate-approver", "whoever asked for a deployment cannot approve it")
  .option("--no-separate-approver", "let people approve their own deployments")
  .option("--hold-on-orphans", "hold the queue on a possible orphan (the default)")
  .option("--no-hold-on-orphans", "carry on, even if that may create a resource twice")
  .option("--readable-by <project>", "let this project's stacks read its outputs", repeatable)
  .option("--no-readable-by", "stop sharing its outputs")
  .option("--readable-by-selector <labels>", "let only stacks with these labels read its outputs")
  .option("--rollback-on-failure", "after a failed update, go back to the last good version and inputs")
  .option("--no-rollback-on-failure", "leave a failed update as it is")
  .option("--supersede", "merge queued updates into the newest one")
  .option("--no-supersede", "run each queued update")
  .addOption(new Option("--on-stale <action>", "what to do when outputs that it reads change").choices(["mark", "up"]))
  .option("--drift <cron>", "check for drift on this schedule, in UTC")
  .option("--no-drift", "stop checking for drift")
  .option("--repair", "with --drift: repair what it finds")
  .option("--checks", "with --drift: run the stack's checks too")
  .option("--window <cron>", "make rollouts, repairs and expiry wait for a window that opens on this schedule")
  .option("--no-window", "remove its window")
  .option("--window-minutes <count>", "with --window: how long it stays open", wholeNumber)
  .option("--timezone <name>", "with --window: its time zone, such as Europe/Berlin (default: UTC)")
  .option("--ttl <time>", "destroy the stack this long from now, such as 7d", seconds)
  .option("--no-ttl", "stop it from expiring")
  .option("--depends-on <project/stack>", "deploy it after this stack; replaces its present dependencies", repeatable)
  .option("--no-depends-on", "remove its dependencies");

const all = options().option("--all", "do that for all stacks");

/** What a rollout does, and to which stacks. With `--from`, the dry run has decided these. */
const work = options(version, stackValues)
  .optionsGroup("Which stacks:")
  .option("-l, --selector <labels>", "only those with these labels, such as tier=free,region!=eu")
  .option("--stack <project/stack>", "only this stack; repeat it for more", repeatable)
  .option("--project <name>", "only this project's stacks")
  .option("-p, --program <name>", "only this program's stacks")
  .option("--stale", "only the stale stacks, and then those that this makes stale")
  .optionsGroup("What to do:")
  .option("--promote", "if it succeeds, give new stacks its version too")
  .option("-s, --set <key=value>", "change one input of each stack", repeatable)
  .option("--dry-run", "preview each stack, and group them by their changes and violations")
  .option("--destroy", "destroy the stacks, starting with those that depend on others")
  .addOption(new Option("--detect-drift", "check the stacks for drift").conflicts("destroy"))
  .addOption(new Option("--refresh", "only refresh the stacks").conflicts(["destroy", "detectDrift"]));

const fixedByDryRun = [
  ...work.options.map((option) => option.attributeName()),
  "allowDeletes",
  "rollbackOnFailure",
  "checks",
];

/** A retry takes its code and values from each failed request. */
const allowedInRetry = ["selector", "stack", "project", "program", "destroy"];
const fixedByFailure = [
  ...work.options.map((option) => option.attributeName()).filter((name) => !allowedInRetry.includes(name)),
  "from",
  "onFailure",
];

const start = options(pace, work)
  .addOption(
    new Option("--failed", "retry each failed last update; with --destroy, the failed destroys").conflicts(
      fixedByFailure,
    ),
  )
  .addOption(new Option("--cause <cause>", "retry only the failures of this cause").conflicts(fixedByFailure))
  .addOption(new Option("--from <id>", "deploy exactly what this dry run previewed").conflicts(fixedByDryRun))
  .option("-y, --yes", "destroy without asking first; a script needs this");

export type PaceFlags = ApiFlags<[typeof pace]>;
export type ApplyFlags = ApiFlags<[typeof apply]>;
export type ConfigureFlags = ApiFlags<[typeof configure]>;
export type StartFlags = ApiFlags<[typeof start]>;

const rolloutActions: [action: RolloutAction, description: string][] = [
  ["pause", "start no more stacks"],
  ["resume", "continue after a pause or a halt"],
  ["approve", "let the next wave start"],
  ["cancel", "stop it and its running deployments"],
  ["retry", "run the failed stacks again"],
  ["rollback", "undo it on the stacks that it changed"],
];

export function declareFleetCommands(program: Command): void {
  program.commandsGroup("Fleet:");
  apiCommand(program, "apply <file>", apply)
    .description("make the fleet match a CSV or YAML list of tenants")
    .action(runApply("apply"));
  apiCommand(program, "configure [project/stack]", configure)
    .description("change the settings of a stack, or of all that match")
    .action(runConfigure("configure"));
  apiCommand(program, "pause [project/stack]", all).description("pause a stack's queue").action(runConfigure("pause"));
  apiCommand(program, "resume [project/stack]", all)
    .description("resume a stack's queue")
    .action(runConfigure("resume"));
  apiCommand(program, "tenants", csv)
    .description("list the tenants, with how many of their stacks are stale")
    .option("--by <label>", "the label that names a tenant (default: tenant)")
    .option("--stale", "only those that have a stale stack")
    .action(runTenants("list"));
  declareRollouts(program.command("rollout").description("deploy to many stacks, in waves"));
  declareSharedValues(program.command("shared").description("give many stacks the same inputs, config and secrets"));
  declareWindowCommands(program);
}

function declareRollouts(rollout: Command): void {
  defaultCommand(rollout, "start", start)
    .description("start a rollout")
    .hook("preAction", (command) => {
      // Whoever types `stackyard rollout` alone wants to see how it is used, as with `stackyard state`.
      const isBare = start.options.every((option) => command.getOptionValueSource(option.attributeName()) !== "cli");
      if (isBare) rollout.help({ error: true });
    })
    .action(runRollout("start"));
  apiCommand(rollout, "list", csv).description("list recent rollouts").action(runRollout("list"));
  apiCommand(rollout, "status <id>")
    .description("show a rollout")
    .option("-f, --follow", "keep showing its progress until it stops")
    .action(runRollout("status"));
  for (const [action, description] of rolloutActions) {
    const command = apiCommand(rollout, `${action} <id>`)
      .description(description)
      .option("-d, --detach", "return without waiting")
      .action((id, flags) => runRollout("steer")(action, id, flags));
    if (action === "rollback") command.option("-y, --yes", "go ahead without showing the changes and asking");
  }
}
