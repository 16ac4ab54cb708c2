// Searches of the whole fleet: that of the palette, and that for resources.
import { useQuery, type UseQueryOptions, type UseQueryResult } from "@tanstack/react-query";
import type { Page, Resource, StackSummary } from "stackyard/client";
import { idOf, withParams } from "./address.js";
import { client, liveQuery, queries, SLOW_MS, useLive } from "./live.js";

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

/** Searches the resources of every stack. */
export function useResourceSearch(filter: Parameters<typeof client.resources>[0]): UseQueryResult<Page<Resource>> {
  return useLive(["resources", filter], () => client.resources(filter), { keepsLast: true, every: SLOW_MS });
}

/** The page that shows the resource among those of its stack, and marks it. */
export function pathOfResource(resource: Resource): string {
  return withParams(`/stacks/${idOf(resource)}/resources`, { urn: resource.urn });
}
