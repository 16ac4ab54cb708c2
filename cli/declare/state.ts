import { Option, type Command } from "@commander-js/extra-typings";
import { actionsOf, apiCommand, defaultCommand, options, type ApiFlags } from "./command.js";
import { csv, detach, message, wholeNumber, yes } from "./options.js";

const resources = actionsOf(() => import("../commands/resources.js"));
const run = actionsOf(() => import("../commands/state.js"));
const stateVersions = actionsOf(() => import("../commands/state-versions.js"));
const move = actionsOf(() => import("../commands/state-move.js"));
const policy = actionsOf(() => import("../commands/policy.js"));

const search = options(csv)
  .option("--type <type>", "only this type, such as aws:s3/bucket:Bucket")
  .option("--id <id>", "only the resource with this ID in its cloud")
  .option("-q, --search <text>", "only those with this in their name or ID")
  .option("--project <name>", "only this project's resources");

const release = options(message, yes, detach).option("--require-approval", "wait for somebody to approve it");
const edit = options(release).option("--dry-run", "only show what would change");

/** For what is done to one stack, or to all that match. */
const many = options(message, yes)
  .option("-l, --selector <labels>", "act on every stack with these labels, such as tier=free")
  .option("--project <name>", "act on every stack of this project")
  .option("-d, --detach", "print the deployments' IDs and return, without waiting");

export type SearchFlags = ApiFlags<[typeof search]>;
export type EditFlags = ApiFlags<[typeof edit]>;
export type ManyFlags = ApiFlags<[typeof many]>;

export function declareStateCommands(program: Command): void {
  program.commandsGroup("Resources and state:");
  apiCommand(program, "resources [project/stack]", search)
    .description("list a stack's resources, or search those of every stack")
    .action(resources("resources"));
  apiCommand(program, "history <urn|project/stack>", csv)
    .description("list the changes to a resource or a stack")
    .option("-n, --limit <count>", "how many changes to list (default: 50)", wholeNumber)
    .action(resources("history"));
  apiCommand(program, "compare <id> [later-id]")
    .description("compare two deployments, or one with the last good update")
    .action(resources("compare"));

  const state = program.command("state").description("edit, compare, restore, export or move a stack's state");
  declareEdits(state);
  declareStoredState(state);
  apiCommand(program, "release <project/stack>", release)
    .description("stop managing a stack, keeping its resources and state")
    .action(run("release"));
  apiCommand(program, "purge <project/stack>", yes)
    .description("erase the history of a removed stack")
    .action(run("purge"));

  const rules = program.command("policy").description("list and test policy rules");
  defaultCommand(rules, "list").description("list the rules in force").action(policy("list"));
  apiCommand(rules, "test <id|project/stack>")
    .description("try rules on a past deployment")
    .option("-f, --file <file>", "try the policies in this settings file (default: those in force)")
    .addOption(new Option("--when <expression>", "try this one expression").conflicts("file"))
    .action(policy("test"));
}

function declareEdits(state: Command): void {
  apiCommand(state, "remove <urn...>", edit)
    .description("stop tracking resources, without deleting them")
    .option("--dependents", "also remove their children, and everything that depends on them")
    .option("--id <id>", "the ID of the one to remove, if two resources share the URN")
    .action(run("remove"));
  apiCommand(state, "rename <urn> <name>", edit).description("rename a resource").action(run("rename"));
  for (const action of ["protect", "unprotect"] as const) {
    apiCommand(state, `${action} <urn...>`, edit)
      .description(`${action} resources until the next update`)
      .action((urns, flags) => run("setProtection")(action, urns, flags));
  }
  apiCommand(state, "import <urn> <id>", edit)
    .description("take an existing resource into the state")
    .option("--parent <urn>", "its parent resource (default: the stack)")
    .option("--provider <urn>", "its provider (default: the stack's default one for that package)")
    .option("-i, --inputs <file>", "its inputs, if its provider needs more than the ID")
    .action(run("importResource"));
  apiCommand(state, "edit <file>", edit).description("apply a file's edits, all or none").action(run("editFromFile"));
  apiCommand(state, "restore <id|project/stack>", edit)
    .description("undo an edit, or restore a state version")
    .option("--to <version>", "with a stack: the state version to restore", wholeNumber)
    .option("--allow-deletes", "go ahead even if it loses track of resources created since")
    .action(run("restore"));
}

function declareStoredState(state: Command): void {
  apiCommand(state, "export <project/stack>")
    .description("print a stack's state")
    .option("--show-secrets", "decrypt its secrets")
    .option("--at <version>", "print this earlier state version", wholeNumber)
    .action(run("exportState"));
  apiCommand(state, "versions <project/stack>", csv)
    .description("list a stack's state versions")
    .option("-n, --limit <count>", "how many versions to list (default: 50)", wholeNumber)
    .action(stateVersions("list"));
  apiCommand(state, "diff <project/stack>")
    .description("compare two state versions")
    .option("--from <version>", "the earlier version (default: the one before --to)", wholeNumber)
    .option("--to <version>", "the later version (default: the newest)", wholeNumber)
    .action(stateVersions("diff"));
  apiCommand(state, "move [project/stack...]", many)
    .description("move state to another backend")
    .option("--to <backend>", "where to move it: a backend's URL, or stackyard for its own store", "stackyard")
    .option("--from <backend>", "where the state is, for a stack that Stackyard has not deployed")
    .option("--together", "also move every stack that is linked to these by stack references")
    .action(move("move"));
  apiCommand(state, "rekey [project/stack]", many)
    .description("give a stack its own encryption key")
    .action(move("rekey"));
}
