// A hook as a version declares it. docs/guides/hooks.md has the rules.
import { z } from "zod";
import { nameSchema } from "../deployments/request.js";
import { commandSchema } from "../runs/command-schema.js";

const MOST_HOOKS = 20;

export const hookFields = z.strictObject({
  name: nameSchema,
  when: z.enum(["before-up", "after-up", "before-destroy"]),
  run: commandSchema.describe("The program and its arguments"),
  timeoutSeconds: z.number().positive().max(86_400).default(600),
  repeatable: z.boolean().default(false).describe("It may be started again if a crash cuts it off"),
  onlyOnVersionChange: z.boolean().default(false).describe("It is skipped if the stack keeps its version"),
});
export type Hook = z.infer<typeof hookFields>;

/** A hook as its author writes it. */
export type HookDeclaration = z.input<typeof hookFields>;

const hookSchema = hookFields.refine((hook) => !hook.onlyOnVersionChange || hook.when !== "before-destroy", {
  path: ["onlyOnVersionChange"],
  error: "a destroy never changes the version, so the hook would never run",
});

export const hooksSchema = z
  .array(hookSchema)
  .max(MOST_HOOKS)
  .superRefine((hooks, context) => {
    for (const [index, { name }] of hooks.entries()) {
      if (hooks.findIndex((other) => other.name === name) === index) continue;
      context.addIssue({ code: "custom", path: [index, "name"], message: `another hook is named "${name}" too` });
    }
  });
