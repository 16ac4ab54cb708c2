import type { Command } from "@commander-js/extra-typings";
import { apiCommand, csvOption, repeatable } from "./shared.js";
import { valueOptions } from "./values.js";

const load = (): Promise<typeof import("../commands/shared.js")> => import("../commands/shared.js");

export function declareSharedValues(shared: Command): void {
  apiCommand(shared, "list", "list the sets (the default)", { isDefault: true }).action(async (flags) =>
    (await load()).list(flags),
  );

  apiCommand(shared, "set <name>", "make or change a set; each stack gets it with its next up")
    .option("-l, --selector <labels>", "the stacks that it is for, such as tier=free,region!=eu")
    .option("--no-selector")
    .option("--project <name>", "only this project's stacks")
    .option("--no-project")
    .option("-p, --program <name>", "only this program's stacks")
    .option("--no-program")
    .option("-i, --inputs <file>", "replace its inputs with a YAML or JSON file; - is stdin")
    .option("-s, --set <key=value>", "change one input; null deletes", repeatable)
    .addOption(valueOptions.secrets)
    .addOption(valueOptions.secretEnv)
    .addOption(valueOptions.secretFile)
    .addOption(valueOptions.config)
    .addOption(valueOptions.secretConfig)
    .action(async (name, flags) => (await load()).change(name, flags));

  apiCommand(shared, "show <name>", "show a set")
    .option("--show-secrets", "with its values; needs the scope secrets")
    .action(async (name, flags) => (await load()).show(name, flags));

  apiCommand(shared, "stacks <name>", "list the stacks that have a set, or are meant to")
    .option("--pending", "only those that do not run with its present values")
    .addOption(csvOption)
    .action(async (name, flags) => (await load()).stacks(name, flags));

  apiCommand(shared, "delete <name>", "delete a set; each stack loses it with its next up")
    .option("-y, --yes", "do not ask")
    .action(async (name, flags) => (await load()).remove(name, flags));
}
