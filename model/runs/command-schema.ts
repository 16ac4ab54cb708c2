// A command as a hook or a check declares it. It is apart from command.ts, so that runners and the CLI load no Zod.
import { z } from "zod";
import { textSchema } from "../deployments/request.js";

const wordSchema = z
  .string({ error: "expected text: put quotes around a number, true or false" })
  .pipe(textSchema.max(4000));

const NOT_A_LIST = "expected a list of words, such as [node, migrate.js]. No shell reads it";

export const commandSchema = z
  .array(wordSchema, { error: ({ code }) => (code === "invalid_type" ? NOT_A_LIST : undefined) })
  .min(1)
  .max(100)
  .refine(([program = "?"]) => /^[^-]/.test(program), "must start with a program")
  .refine((words) => words.join(" ").length <= 8000, "at most 8,000 characters in all: put a long script in a file");
