// A stack is stale if the outputs that it read differ from those that its upstream has now. Both sides are kept as
// digests, so a change of outputs writes one row, however many stacks read them.
import { changedKeys } from "../json.js";

/** The digest of each output, by its name. */
export type Digests = Record<string, string>;

export interface OutputRecord {
  /** Null for an output that was removed. */
  digest: string | null;
  /** On the store's clock. */
  changedAt: number;
  /**
   * `plain` is a hash of the value, and `keyed` one that takes the stack's key. A `placeholder` is random: it stands
   * for a value that only the state shows, such as a secret, and that has not been read from there yet.
   */
  kind: "plain" | "keyed" | "placeholder";
  /** The value with the digest `of` goes by the placeholder `as`, which its readers may have on record. */
  alias?: { of: string; as: string };
}

export type OutputRecords = Record<string, OutputRecord>;

export interface StaleUpstream {
  stack: string;
  outputs: string[];
}

/** In place of a digest, if a stack may have used either of two values. It matches no value, so only an `up` ends it. */
const UNSURE = "unsure";

/** The outputs as a run has read them that began at `readSince`. It may have missed a change from then on. */
export function digestsOf(records: OutputRecords, readSince: number = Infinity): Digests {
  const entries = Object.entries(records).flatMap(([name, { digest, changedAt }]): [string, string][] => {
    if (changedAt >= readSince) return [[name, UNSURE]];
    return digest === null ? [] : [[name, digest]];
  });
  return Object.fromEntries(entries);
}

/** The names of the outputs that were changed, added or removed. */
export function changedOutputs(read: Digests, now: Digests): string[] {
  return changedKeys(read, now).sort();
}

/** After an `up` that failed or had targets, some resources may have the earlier values, and some the later ones. */
export function partlyRead(earlier: Digests, later: Digests): Digests {
  return { ...earlier, ...Object.fromEntries(changedOutputs(earlier, later).map((name) => [name, UNSURE])) };
}
