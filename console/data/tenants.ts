import type { UseQueryResult } from "@tanstack/react-query";
import type { Diagram, Page, TenantSummary } from "stackyard/client";
import { client, SLOW_MS, useLive } from "./live.js";

export function useTenants(filter: Parameters<typeof client.tenants>[0]): UseQueryResult<Page<TenantSummary>> {
  return useLive(["stacks", "tenants", filter], () => client.tenants(filter), { keepsLast: true, every: SLOW_MS });
}

/** With no selector it has the whole fleet. */
export function useDiagram(selector?: string): UseQueryResult<Diagram> {
  const every = selector === undefined ? 3 * SLOW_MS : undefined;
  return useLive(["stacks", "diagram", selector], () => client.diagram({ selector }), { every });
}
