// What the palette finds for a text.
import { useQuery, type UseQueryOptions, type UseQueryResult } from "@tanstack/react-query";
import type { Resource, StackSummary } from "stackyard/client";
import { client, liveQuery, queries } from "./live.js";

const STACKS_SHOWN = 8;
const RESOURCES_SHOWN = 5;
/** A shorter text is in too many IDs to tell resources apart. */
const SHORTEST_RESOURCE_SEARCH = 3;
/** The API refuses a longer search for a stack. */
const LONGEST_STACK_SEARCH = 200;

export interface Found {
  stacks: StackSummary[];
  resources: Resource[];
}

function searchFor(q: string): UseQueryOptions<Found> {
  async function read(): Promise<Found> {
    const [stacks, resources] = await Promise.all([
      q.length <= LONGEST_STACK_SEARCH ? client.stacks({ q, limit: STACKS_SHOWN }) : undefined,
      q.length >= SHORTEST_RESOURCE_SEARCH ? client.resources({ q, limit: RESOURCES_SHOWN }) : undefined,
    ]);
    return { stacks: stacks?.items ?? [], resources: resources?.items ?? [] };
  }
  return liveQuery(["stacks", "search", q], read, { every: false, keepsLast: true });
}

export function useSearch(q: string, enabled: boolean): UseQueryResult<Found> {
  return useQuery({ ...searchFor(q), enabled });
}

/** Waits for the answer that `useSearch` will give. */
export function awaitSearch(q: string): Promise<Found> {
  return queries.ensureQueryData(searchFor(q));
}
