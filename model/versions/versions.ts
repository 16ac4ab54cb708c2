// A version is one program's files as they were at one time. docs/guides/versions.md has the rules.
import { z } from "zod";
import { timeSchema } from "../deployments/deployment.js";
import { declarationsSchema } from "./declarations.js";

export const VERSION_PREFIX = "ver_";

const blockSchema = z.object({ reason: z.string(), by: z.string(), at: timeSchema });
export type Block = z.infer<typeof blockSchema>;

export const versionSchema = z.object({
  id: z.string().describe("A digest of its files"),
  program: z.string(),
  source: z.string(),
  commit: z.string().nullable().describe("The commit in which these files were first seen. Null for a folder"),
  author: z.string().nullable(),
  subject: z.string().nullable(),
  tags: z.array(z.string()),
  createdAt: timeSchema,
  current: z.boolean().describe("A new stack gets it"),
  latest: z.boolean().describe("The newest that its source's ref or folder has had"),
  blocked: z.boolean(),
  block: blockSchema.nullable().describe("Why it is blocked, and by whom"),
  error: z.string().nullable().describe("Why its code does not compile. It is known once a worker has tried"),
  stacks: z.number().describe("How many stacks run it"),
  ...declarationsSchema.shape,
});
export type Version = z.infer<typeof versionSchema>;

export interface VersionChoice {
  /** The request named it. */
  version?: string;
  /**
   * The latest version of a source with `follow`. It is ignored if the stack is pinned before the deployment starts.
   */
  followedVersion?: string;
  /** Used only if the stack still has no version when the deployment starts. */
  fallbackVersion?: string;
}
