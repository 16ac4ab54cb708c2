import { z } from "zod";
import { StackyardError } from "../model/errors.js";
import type { JsonObject } from "../model/json.js";
import { faultsOf, inPlainWords } from "../model/text/validation.js";
import { readLocated } from "./index.js";
import { fileError } from "./text.js";

/** Reads a YAML or JSON mapping that has to fit a schema. Each fault is named with its line. */
export async function readChecked<T>(path: string, schema: z.ZodType<T>): Promise<T> {
  const types = z.toJSONSchema(schema, { io: "input", unrepresentable: "any" }) as JsonObject;
  const { value, lineOf } = await readLocated(path, { schema: types });
  const result = schema.safeParse(value, inPlainWords);
  if (result.success) return result.data;
  const lines = faultsOf(result.error).map(
    ({ keys, message }) => fileError(path, lineOf(keys), `${keys.join(".") || "the file"}: ${message}`).message,
  );
  throw new StackyardError("invalid_file", lines.join("\n"));
}
