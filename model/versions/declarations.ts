// What a version declares besides its resources: as fields of a module, or under `stackyard:` in a Pulumi.yaml.
import { z } from "zod";
import { checksSchema } from "../checks/check.js";
import { parseWith } from "../deployments/request.js";
import { hooksSchema } from "../hooks/hook.js";
import { isObject } from "../json.js";

export const declarationsSchema = z.strictObject({ hooks: hooksSchema, checks: checksSchema });
export type Declarations = z.infer<typeof declarationsSchema>;

/** Fills in the defaults, or throws an error that names each bad field. In YAML, a key with nothing under it is null. */
export function parseDeclarations(given: unknown): Declarations {
  const fields = given ?? {};
  const filled = isObject(fields) ? { ...fields, hooks: fields.hooks ?? [], checks: fields.checks ?? [] } : fields;
  return parseWith(declarationsSchema, filled, "program_broken", "its hooks or checks are not valid");
}

/** The commands of the hooks, and of the checks that have one. */
export function commandsOf({ hooks, checks }: Declarations): string[][] {
  return [...hooks, ...checks].flatMap(({ run }) => (run ? [run] : []));
}
