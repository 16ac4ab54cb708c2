import type { UseQueryResult } from "@tanstack/react-query";
import type { Page, Resource } from "stackyard/client";
import { idOf, withParams } from "./address.js";
import { client, SLOW_MS, useLive } from "./live.js";

/** Searches the resources of every stack. */
export function useResourceSearch(filter: Parameters<typeof client.resources>[0]): UseQueryResult<Page<Resource>> {
  return useLive(["resources", filter], () => client.resources(filter), { keepsLast: true, every: SLOW_MS });
}

/** The page that shows the resource among those of its stack, and marks it. */
export function pathOfResource(resource: Resource): string {
  return withParams(`/stacks/${idOf(resource)}/resources`, { urn: resource.urn });
}
