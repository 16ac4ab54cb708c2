// Judges a run by what the provider saw. The product's own records count only where they are the promise being checked:
// the order in which it accepted requests, their final status, and the orphans that it reported.
import type { LedgerEntry } from "../support/cloud.js";

/** Engines of one stack whose work interleaves: one is heard from again after another has begun. */
export function overlaps(ledger: LedgerEntry[]): string[] {
  const found: string[] = [];
  const turns = new Map<string, number[]>();
  for (const { stack, engine } of ledger) {
    const engines = turns.get(stack) ?? [];
    turns.set(stack, engines);
    if (engines.at(-1) === engine) continue;
    if (engines.slice(-3).includes(engine)) found.push(`${stack}: the engines ${engine} and ${engines.at(-1)} overlap`);
    engines.push(engine);
  }
  return found;
}

/** Resources that were created while an earlier one with their URN still existed. No request replaces any. */
export function madeTwice(ledger: LedgerEntry[]): string[] {
  const found: string[] = [];
  const existing = new Map<string, string>();
  for (const { op, urn, id } of ledger.filter(({ event }) => event === "start")) {
    if (op === "delete" && existing.get(urn) === id) existing.delete(urn);
    if (op !== "create") continue;
    if (existing.has(urn)) found.push(`${urn} was made twice, as ${existing.get(urn)} and ${id}`);
    existing.set(urn, id);
  }
  return found;
}

export interface Evidence {
  ledger: LedgerEntry[];
  /** Each stack's requests, in the order in which the API answered them. */
  accepted: Map<string, { tag: string; status: string }[]>;
  /** Each stack's live resources, by the provider. */
  live: Map<string, { id: string; urn: string }[]>;
  /** The IDs in each stack's Pulumi state. */
  inState: Map<string, string[]>;
  /** The URNs that each stack reports as possible orphans. */
  reported: Map<string, string[]>;
}

export function judge({ ledger, accepted, live, inState, reported }: Evidence): string[] {
  const found = [...overlaps(ledger), ...madeTwice(ledger)];
  for (const [stack, requests] of accepted) {
    const tags = requests.map(({ tag }) => tag);
    const writes = ledger.filter((entry) => entry.stack === stack && (entry.op === "create" || entry.op === "update"));
    const order = writes.map(({ tag }) => tags.indexOf(tag ?? ""));
    if (order.some((place, index) => place < (order[index - 1] ?? 0))) found.push(`${stack}: out of order: ${order}`);
    for (const { tag, status } of requests) {
      if (["queued", "running", "awaiting_approval"].includes(status))
        found.push(`${stack}: ${tag} is still ${status}`);
      const applied = writes.some((entry) => entry.tag === tag && entry.event === "end");
      if (status === "succeeded" && !applied)
        found.push(`${stack}: ${tag} succeeded, but the provider never finished it`);
    }
    for (const { id, urn } of live.get(stack) ?? []) {
      if (!inState.get(stack)?.includes(id) && !reported.get(stack)?.includes(urn))
        found.push(`${stack}: ${urn} (${id}) is forgotten`);
    }
  }
  return found;
}

/** Each create and update must come from the code of the version on its deployment's record. */
export function wrongCode(ledger: LedgerEntry[], onRecord: (stack: string, tag?: string) => string | null | undefined) {
  const writes = ledger.filter(({ op }) => op === "create" || op === "update");
  return writes
    .filter(({ stack, tag, code }) => code === undefined || code !== onRecord(stack, tag))
    .map(({ stack, tag, code }) => `${stack}: ${tag} ran ${code}, and its record says ${onRecord(stack, tag)}`);
}

/** The tag of a release that fails its check during the soak. */
export const BAD = "bad";

export interface HookStart {
  stack: string;
  deployment: string;
  tag: string;
}

/** Goes by the hook's own notes. It is not repeatable, and nobody asks for a retry. */
export function wrongHooks(starts: HookStart[]): string[] {
  return starts.flatMap(({ stack, deployment, tag }, index) => {
    if (starts.findIndex((other) => other.deployment === deployment) < index)
      return [`${stack}: the hook of ${deployment} ran twice`];
    return tag === BAD && !stack.includes("/canary-") ? [`${stack}: its wave started after a failed check`] : [];
  });
}
