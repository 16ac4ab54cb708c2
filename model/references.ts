// Stack references, with which one stack's program reads the outputs of another.
import { z } from "zod";
import { limits } from "./limits.js";
import { nameSchema, selectorSchema } from "./request.js";
import { isInScope } from "./selector.js";

export const REFERENCE_TYPE = "pulumi:pulumi:StackReference";

export const readersSchema = z
  .strictObject({
    projects: z.array(nameSchema).min(1).max(limits.entries).optional(),
    selector: selectorSchema.optional(),
  })
  .refine(({ projects, selector }) => projects ?? selector, "give projects, a selector or both");
export type Readers = z.infer<typeof readersSchema>;

export function isReader({ projects, selector }: Readers, project: string, labels: Record<string, string>): boolean {
  return (projects?.includes(project) ?? true) && isInScope({ selector }, project, labels);
}

/** A reference names `<organization>/<project>/<stack>`, or a stack of its own project with or without the organization. */
export function referencedStack(name: string, ownProject: string): string {
  const parts = name.split("/");
  return `${parts.length === 3 ? parts[1] : ownProject}/${parts.at(-1)}`;
}
