// The fleet and the workers at a glance.
import { z } from "zod";
import { timeSchema } from "../deployments/deployment.js";
import { conditions } from "../stacks/condition.js";

export const overviewSchema = z.object({
  stacks: z.record(z.enum(["all", "failed", "drifted", "held", "behind", "awaitingApproval"]), z.number()),
  conditions: z.record(z.enum(conditions), z.number()).describe("Each stack counts in one"),
  deployments: z.record(z.enum(["queued", "running"]), z.number()),
  paused: z.boolean().describe("All queues are paused"),
  versions: z
    .array(
      z.object({
        program: z.string(),
        version: z.string().nullable(),
        commit: z.string().nullable(),
        subject: z.string().nullable(),
        current: z.boolean(),
        stacks: z.number(),
      }),
    )
    .describe("How many stacks run each version: by program, newest first"),
});
export type Overview = z.infer<typeof overviewSchema>;

const workerFactsSchema = z.object({
  version: z.string().describe("Stackyard's"),
  pulumi: z.string(),
  pool: z.string(),
  slots: z.number(),
  sandbox: z.boolean(),
});
export type WorkerFacts = z.infer<typeof workerFactsSchema>;

export const workerSchema = workerFactsSchema.extend({
  hostname: z.string(),
  pid: z.number(),
  alive: z.boolean().describe("False if it has gone silent without stopping. It is then listed for an hour"),
  running: z.number().describe("The slots that are in use. Workers with one data directory share theirs"),
  startedAt: timeSchema,
});
export type Worker = z.infer<typeof workerSchema>;

export const profileInfoSchema = z.object({ name: z.string(), provider: z.string() });
export type ProfileInfo = z.infer<typeof profileInfoSchema>;
