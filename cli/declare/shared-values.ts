import type { Command } from "@commander-js/extra-typings";
import { actionsOf, apiCommand, defaultCommand, options, type ApiFlags } from "./command.js";
import { csv, repeatable, secretsAndConfig, yes } from "./options.js";

const run = actionsOf(() => import("../commands/shared-values.js"));

const set = options(secretsAndConfig)
  .option("-l, --selector <labels>", "the stacks that it is for, such as tier=free,region!=eu")
  .option("--no-selector", "stop choosing its stacks by their labels")
  .option("--project <name>", "only this project's stacks")
  .option("--no-project", "stop limiting it to a project")
  .option("-p, --program <name>", "only this program's stacks")
  .option("--no-program", "stop limiting it to a program")
  .option("-i, --inputs <file>", "replace its inputs with a YAML or JSON file; - is stdin")
  .option("-s, --set <key=value>", "change one input; null removes it", repeatable);

export type SetFlags = ApiFlags<[typeof set]>;

export function declareSharedValues(shared: Command): void {
  defaultCommand(shared, "list").description("list the sets of shared values").action(run("list"));
  apiCommand(shared, "set <name>", set)
    .description("create or change a set, for its stacks' next updates")
    .action(run("change"));
  apiCommand(shared, "show <name>")
    .description("show a set")
    .option("--show-secrets", "show its values too, if you may see secrets")
    .action(run("show"));
  apiCommand(shared, "stacks <name>", csv)
    .description("list the stacks that a set applies to")
    .option("--pending", "only those that do not have its latest values yet")
    .action(run("stacks"));
  apiCommand(shared, "delete <name>", yes).description("delete a set").action(run("remove"));
}
