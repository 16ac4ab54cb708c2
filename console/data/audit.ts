import type { UseQueryResult } from "@tanstack/react-query";
import type { AuditEntry, AuditFilter, Page, Paging } from "stackyard/client";
import { client, SLOW_MS, useLive } from "./live.js";

const DAY_MS = 86_400_000;

/** `days` limits it to the last so many days. */
export function useAuditEntries(filter: AuditFilter & Paging, days?: number): UseQueryResult<Page<AuditEntry>> {
  const since = (): string | undefined => (days ? new Date(Date.now() - days * DAY_MS).toISOString() : undefined);
  return useLive(["audit", filter, days], () => client.audit({ ...filter, since: since() }), {
    keepsLast: true,
    every: SLOW_MS,
  });
}
