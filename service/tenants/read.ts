import type { Page, Paging } from "../../model/deployments/deployment.js";
import { stackFilterFor } from "../../model/identity/access.js";
import type { Actor } from "../../model/identity/actor.js";
import type { TenantSearch, TenantSummary } from "../../model/tenants/tenants.js";
import { listTenants } from "../../store/tenants.js";
import type { Service } from "../service.js";

export function findTenants(
  { store }: Service,
  actor: Actor,
  search: TenantSearch & Paging,
): Promise<Page<TenantSummary>> {
  return listTenants(store.db, stackFilterFor(actor, "read").reach, search);
}
