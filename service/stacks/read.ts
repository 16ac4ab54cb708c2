import { mapValues } from "es-toolkit";
import type { Page, Paging } from "../../model/deployments/deployment.js";
import { StackyardError } from "../../model/errors.js";
import { stackFilterFor } from "../../model/identity/access.js";
import type { Actor } from "../../model/identity/actor.js";
import { isObject, type Json, type JsonObject } from "../../model/json.js";
import { isCiphertext } from "../../model/stacks/config.js";
import type { Stack, StackSearch, StackSummary } from "../../model/stacks/stack.js";
import type { TenantSearch, TenantSummary } from "../../model/tenants/tenants.js";
import { holdsMask, MASK } from "../../model/text/mask.js";
import { readOwnStackFile } from "../../programs/project.js";
import { countStacks, listSortedStacks, listStacks } from "../../store/stack-lists.js";
import { getStack, listProgramsInUse } from "../../store/stacks.js";
import type { StackRow } from "../../store/tables.js";
import { listTenants } from "../../store/tenants.js";
import { auditSecretRead } from "../audit/record.js";
import { areAllPaused } from "../deployments/queue.js";
import { authorizeStack } from "../identity/access.js";
import type { Service } from "../service.js";
import { receiveFromWorker } from "../state/handover.js";
import { refreshPrograms } from "../versions/latest.js";
import { openProjectIfUsable } from "../versions/open.js";
import { findKnownVersions } from "../versions/resolve.js";
import { toStack, toSummaries } from "./views.js";

export async function findStacks(
  service: Service,
  actor: Actor,
  query: Paging & StackSearch,
): Promise<Page<StackSummary> & { total?: number }> {
  const { db } = service.store;
  const { project, version, sort, cursor, limit, ...search } = query;
  if (cursor !== undefined && cursor.includes("/") === (sort !== undefined)) {
    throw new StackyardError("invalid_request", "cursor: not a cursor of this list");
  }
  const visible = stackFilterFor(actor, "read", project);

  if (version !== undefined || search.behind !== undefined) await refreshPrograms(service, await listProgramsInUse(db));
  const versions = version === undefined ? undefined : await findKnownVersions(db, version);
  if (versions?.length === 0) throw new StackyardError("unknown_version", `No program has a version "${version}".`);
  // While all queues are paused, every stack is held.
  const allHeld = query.held !== undefined && (await areAllPaused(db));
  if (allHeld && !query.held) return { items: [], next: null, total: sort && 0 };
  const held = allHeld ? undefined : query.held;
  const filter = { ...search, ...visible, versions, held };
  const { items, next } = await (sort ? listSortedStacks(db, filter, sort, query) : listStacks(db, filter, query));
  return { items: await toSummaries(db, items, visible.reach), next, total: sort && (await countStacks(db, filter)) };
}

export async function readStack(service: Service, actor: Actor, id: string, showSecrets: boolean): Promise<Stack> {
  const row = await getVisible(service, actor, id, showSecrets);
  if (showSecrets) await auditSecretRead(service, actor, { stackId: id }, "stack");
  const stack = await toStack(service.store, actor, row, showSecrets, await ownConfigOf(service, row));
  return { ...stack, outputs: await outputsOf(service, row, showSecrets) };
}

export async function readOutputs(
  service: Service,
  actor: Actor,
  id: string,
  showSecrets: boolean,
): Promise<JsonObject> {
  const row = await getVisible(service, actor, id, showSecrets);
  if (showSecrets) await auditSecretRead(service, actor, { stackId: id }, "outputs");
  return outputsOf(service, row, showSecrets);
}

async function getVisible(service: Service, actor: Actor, id: string, showSecrets: boolean): Promise<StackRow> {
  await authorizeStack(service.store.db, actor, showSecrets ? "readSecrets" : "read", id);
  return getStack(service.store.db, id);
}

async function outputsOf({ store, workflows }: Service, row: StackRow, showSecrets: boolean): Promise<JsonObject> {
  const masked = row.outputs ?? {};
  if (!showSecrets || !holdsMask(masked)) return masked;
  return JSON.parse(await receiveFromWorker(store, row.id, workflows.revealOutputs(row.id, row.pool))) as JsonObject;
}

export function findTenants(
  { store }: Service,
  actor: Actor,
  search: TenantSearch & Paging,
): Promise<Page<TenantSummary>> {
  return listTenants(store.db, stackFilterFor(actor, "read").reach, search);
}

/** The config in a project's own `Pulumi.<stack>.yaml`. Only a worker could decrypt its secrets, so they are masked. */
async function ownConfigOf(service: Service, row: StackRow): Promise<JsonObject> {
  const opened = await openProjectIfUsable(service, { program: row.program, version: row.version ?? undefined });
  const file = opened && (await readOwnStackFile(opened.project, row.stack));
  return mapValues(file?.config ?? {}, maskCiphertexts);
}

function maskCiphertexts(value: Json): Json {
  if (isCiphertext(value)) return { value: MASK, secret: true };
  if (Array.isArray(value)) return value.map(maskCiphertexts);
  return isObject(value) ? mapValues(value, maskCiphertexts) : value;
}
