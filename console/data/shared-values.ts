import type { UseQueryResult } from "@tanstack/react-query";
import { all, type Page, type SharedPatch, type SharedSet, type SharedUse } from "stackyard/client";
import { idOf } from "./address.js";
import { useChange, type Change } from "./change.js";
import { client, SLOW_MS, useLive } from "./live.js";

const LARGEST_PAGE = 500;

export function useSharedSets(): UseQueryResult<Page<SharedSet>> {
  return useLive(["shared", "sets"], () => client.sharedSets(), { every: SLOW_MS });
}

export function useSharedSet(name: string): UseQueryResult<SharedSet> {
  return useLive(["shared", "set", name], () => client.sharedSet(name), { every: SLOW_MS });
}

/** Each such read is audited, so it is made only on request, and not kept. */
export function revealSharedSet(name: string): Promise<SharedSet> {
  return client.sharedSet(name, { showSecrets: true });
}

export function useSharedUses(name: string, cursor: string | undefined): UseQueryResult<Page<SharedUse>> {
  const read = (): Promise<Page<SharedUse>> => client.sharedStacks(name, { cursor });
  return useLive(["shared", "set", name, "stacks", cursor], read, { keepsLast: true, every: SLOW_MS });
}

async function readUses(name: string, pending?: boolean): Promise<SharedUse[]> {
  return all((cursor) => client.sharedStacks(name, { pending, cursor, limit: LARGEST_PAGE }));
}

/** The IDs of the stacks that a deployment would bring in line with the set. */
export function useStacksBehindSet(name: string): UseQueryResult<string[]> {
  const read = async (): Promise<string[]> =>
    (await readUses(name, true)).filter(({ status }) => status !== "current").map(idOf);
  return useLive(["shared", "set", name, "behind"], read, { every: 3 * SLOW_MS });
}

/** The IDs of the stacks that run with the set's values, old or new. */
export async function findStacksWithSet(name: string): Promise<string[]> {
  return (await readUses(name)).filter(({ status }) => status !== "missing").map(idOf);
}

export function useShare(): Change<{ name: string } & SharedPatch> {
  return useChange(({ name, ...patch }) => client.share(name, patch), [["shared"]]);
}

/** Only the list is read again, since the set's own page would now get a 404. */
export function useUnshare(name: string): Change {
  return useChange(() => client.unshare(name), [["shared", "sets"]]);
}
