import type { Settings } from "../../model/settings.js";

/** What one Pulumi command may do with the state in the store. It travels in a runner's job. */
export interface StateAccess {
  /** What the CLI signs in with. */
  token: string;
  /** The state's keys, newest first. */
  keys: string[];
  stackId: string;
  /** Whose outputs it may read besides its own. */
  references: Settings["state"]["references"];
  /** It reads this version of its stack, and not the current one. */
  version?: number;
  /** Absent for a command that only reads. */
  writes?: WriteAccess;
}

export interface WriteAccess {
  /** It runs one update, or imports one state. */
  by: "update" | "import";
  /** The run whose lease fences each write. */
  runKey: string;
  deploymentId: string;
  /** The CLI's version. */
  cli: string;
  /** With this, the CLI is told to skip whole checkpoints, so its update must have a journal. */
  journal: boolean;
}

/** An answer other than 200. The CLI shows its message, and repeats no request that got a status below 500. */
export class Refusal extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}
