// Lists of stacks, and of the tenants that they make up. What concerns one stack is in stack.ts.
import type { UseQueryResult } from "@tanstack/react-query";
import {
  all,
  type Diagram,
  type Page,
  type StackFilter,
  type StackSummary,
  type TenantSummary,
} from "stackyard/client";
import { client, SLOW_MS, useLive } from "./live.js";

type StackList = Page<StackSummary> & { total?: number };

export function useStacks(filter: StackFilter): UseQueryResult<StackList> {
  return useLive(["stacks", filter], () => client.stacks(filter), { keepsLast: true });
}

export function readAllStacks(filter: StackFilter): Promise<StackSummary[]> {
  return all((cursor) => client.stacks({ ...filter, cursor, limit: 500 }));
}

export function useTenants(filter: Parameters<typeof client.tenants>[0]): UseQueryResult<Page<TenantSummary>> {
  return useLive(["stacks", "tenants", filter], () => client.tenants(filter), { keepsLast: true, every: SLOW_MS });
}

/** With no selector it has the whole fleet. */
export function useDiagram(selector?: string): UseQueryResult<Diagram> {
  const every = selector === undefined ? 3 * SLOW_MS : undefined;
  return useLive(["stacks", "diagram", selector], () => client.diagram({ selector }), { every });
}
