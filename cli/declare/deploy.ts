import { Option, type Command } from "@commander-js/extra-typings";
import { actionsOf, apiCommand, options, type ApiFlags } from "./command.js";
import { codeAndInputs, csv, detach, message, repeatable, seconds, stackValues, yes } from "./options.js";

const deploy = actionsOf(() => import("../commands/deploy.js"));
const runOperation = deploy("deploy");
const decide = actionsOf(() => import("../commands/decide.js"));
const maintenance = actionsOf(() => import("../commands/maintenance.js"));

const follow = options(detach).option("-v, --verbose", "show the engine's log as it runs");

/** Every operation takes these. */
const operation = options(stackValues, message, follow)
  .option("-t, --target <urn>", "act only on this resource; * and ** are wildcards", repeatable)
  .option("--timeout <time>", "stop it after running this long, such as 30m", seconds)
  .option("--idempotency-key <key>", "repeating the command with this key does not deploy twice");

const refresh = options()
  .addOption(
    new Option(
      "--refresh <how>",
      "true refreshes first (the default), and combined does so within the update, which is quicker",
    ).choices(["true", "false", "combined"]),
  )
  .option("--no-refresh", "do not refresh first");

const guards = options()
  .option("--require-approval", "preview the changes, and wait for somebody to approve them")
  .option("--allow-deletes", "allow it to delete or replace resources after a takeover or a change of program");

const skipHook = options().option("--skip-hook <name>", "do not run this hook", repeatable);

const preview = options(operation, refresh, codeAndInputs, skipHook)
  .option("--replace <urn>", "replace this resource even if it has not changed", repeatable)
  .option("--label <key=value>", "set a label, or remove one with key-", repeatable)
  .option("--depends-on <project/stack>", "deploy it after this stack; replaces its present dependencies", repeatable)
  .option("--must-exist", "fail if the stack does not exist, so that a typo creates nothing");

const up = options(preview, guards, yes)
  .option("--rollback-on-failure", "if it fails, go back to the last good version and inputs")
  .option("--no-checks", "do not run the checks that its version declares")
  .option("--no-health", "do not wait for its Kubernetes objects to become healthy")
  .option("--health-timeout <time>", "how long to wait for them, such as 5m", seconds);

const rollback = options(message, guards, skipHook, follow, yes)
  .option("--to <id>", "the deployment to go back to (default: the last good one that differs)")
  .option("--dry-run", "only preview what it would change");

/** The other operations take some of the flags of `up`. */
export type DeployFlags = Partial<ApiFlags<[typeof up]>>;
export type RollbackFlags = ApiFlags<[typeof rollback]>;

export function declareDeployCommands(program: Command): void {
  program.commandsGroup("Deploy:");
  apiCommand(program, "up <project/stack>", up)
    .description("create or update a stack")
    .action((stack, flags) => runOperation("up", stack, flags));
  apiCommand(program, "preview <project/stack>", preview)
    .description("show what an update would change")
    .action((stack, flags) => runOperation("preview", stack, flags));
  apiCommand(program, "refresh <project/stack>", operation)
    .description("update a stack's state from its real resources")
    .action((stack, flags) => runOperation("refresh", stack, flags));
  apiCommand(program, "destroy <project/stack>", operation, refresh, guards, skipHook, yes)
    .description("delete a stack and its resources")
    .option("--dry-run", "only show what it would delete")
    .action((stack, flags) => runOperation(flags.dryRun ? "preview-destroy" : "destroy", stack, flags));
  apiCommand(program, "detect-drift <project/stack>", operation)
    .description("find resources that were changed outside Stackyard")
    .action((stack, flags) => runOperation("detect-drift", stack, flags));

  apiCommand(program, "retry <id|project/stack>", yes, follow)
    .description("run a deployment again, with the same request and version")
    .action(deploy("retry"));
  apiCommand(program, "rollback <project/stack>", rollback)
    .description("go back to an earlier version and inputs")
    .action(deploy("rollback"));
  apiCommand(program, "cancel <id|project/stack>")
    .description("stop a deployment once its current steps finish")
    .option("-f, --force", "stop it at once, which can leave resources that the state does not know")
    .action(decide("cancel"));
  for (const decision of ["approve", "reject"] as const) {
    apiCommand(program, `${decision} <id|project/stack>`)
      .description(`${decision} a waiting deployment`)
      .option("--comment <text>", "your reason, which is kept with the decision")
      .option("--digest <digest>", "decide only if the changes still have this digest, which status prints")
      .action((reference, flags) => decide("decide")(decision, reference, flags));
  }

  program.commandsGroup("Maintenance:");
  apiCommand(program, "orphans [project/stack]", csv)
    .description("list resources whose creation was cut off")
    .action(maintenance("orphans"));
  apiCommand(program, "adopt <urn> <id>")
    .description("take a possible orphan into the state")
    .action(maintenance("adopt"));
  apiCommand(program, "dismiss <urn>")
    .description("close the report of a possible orphan")
    .action(maintenance("dismiss"));
  apiCommand(program, "unlock <project/stack>", yes)
    .description("remove a stack's lock, whoever holds it")
    .action(maintenance("unlock"));
  apiCommand(program, "forget <project/stack>", yes)
    .description("drop a stack whose state is lost, deleting no resources")
    .action(maintenance("forget"));
}
