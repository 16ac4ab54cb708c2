// Lists of stacks. What concerns one stack is in stack.ts.
import type { UseQueryResult } from "@tanstack/react-query";
import { all, type Page, type StackFilter, type StackSummary } from "stackyard/client";
import { client, useLive, type LiveOptions } from "./live.js";

type StackList = Page<StackSummary> & { total?: number };

export function useStacks(filter: StackFilter, options?: LiveOptions<StackList>): UseQueryResult<StackList> {
  return useLive(["stacks", filter], () => client.stacks(filter), { keepsLast: true, ...options });
}

export function readAllStacks(filter: StackFilter): Promise<StackSummary[]> {
  return all((cursor) => client.stacks({ ...filter, cursor, limit: 500 }));
}
