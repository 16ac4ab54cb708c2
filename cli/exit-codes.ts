export const exitCodes = {
  succeeded: 0,
  failed: 1,
  /** Bad usage or input, a refusal by the API, or no API. */
  refused: 2,
  /** Cancelled, rejected or skipped. For a rollout, also paused or waiting for approval. */
  stopped: 3,
  drifted: 4,
  /** A check could not tell, or there is none. */
  inconclusive: 5,
  /** Ended by Ctrl-C, while the work goes on. */
  detached: 130,
} as const;
