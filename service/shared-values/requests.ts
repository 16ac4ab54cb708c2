// Changing and reading sets of shared values. A change reaches each stack with its next `up`.
import { chunk, mapValues, pick, sortBy, union } from "es-toolkit";
import { randomUUID } from "node:crypto";
import type { Page, Paging } from "../../model/deployments/deployment.js";
import { StackyardError } from "../../model/errors.js";
import { authorize, stackFilterFor } from "../../model/identity/access.js";
import type { Actor } from "../../model/identity/actor.js";
import { canonical, changedKeys, mergePatch } from "../../model/json.js";
import { limits } from "../../model/limits.js";
import { parseStackId, stackIdOf } from "../../model/names.js";
import { withoutShared } from "../../model/shared-values/layer.js";
import type { SharedPatch, SharedSet, SharedUse } from "../../model/shared-values/shared-values.js";
import { qualify } from "../../model/stacks/config.js";
import { requireNoMasks } from "../../model/stacks/masked-spec.js";
import { emptySpec, mergeKeys, type Spec } from "../../model/stacks/spec.js";
import { lockPurpose } from "../../store/connect.js";
import type { SharedRow } from "../../store/fleet-tables.js";
import { ROWS_PER_STATEMENT, toPage } from "../../store/queries.js";
import {
  deleteSharedValues,
  findSharedValues,
  keepRevision,
  listSharedScopes,
  raiseGeneration,
  readSharedUses,
  saveSharedValues,
} from "../../store/shared-values.js";
import { listDeployedStacks, listStackIds } from "../../store/stack-lists.js";
import { readSpecs } from "../../store/stacks.js";
import type { Store } from "../../store/store.js";
import { toTime, type Db } from "../../store/tables.js";
import { audit, auditSecretRead } from "../audit/record.js";
import { maySeeScope } from "../identity/access.js";
import type { Service } from "../service.js";
import { transact } from "../transaction.js";
import { noSharedValues, type SharedValues } from "./layer.js";

export function changeSharedSet(service: Service, actor: Actor, name: string, patch: SharedPatch): Promise<SharedSet> {
  authorize(actor, "share");
  return transact(service, async (tx) => {
    await lockPurpose(tx.db, "shared values");
    const change = await prepareSharedChange(tx, actor, name, patch);
    await writeSharedChange(tx, actor, change);
    return toSharedSet(tx, change.row, false);
  });
}

/** A set's row and its values, before a change and after it. */
export interface SharedChange {
  earlier: SharedRow | undefined;
  before: SharedValues;
  row: SharedRow;
  values: SharedValues;
}

/** Works out what a patch makes of a set, and checks that. It writes nothing. */
export async function prepareSharedChange(
  { db, keys }: Store,
  actor: Actor,
  name: string,
  patch: SharedPatch,
): Promise<SharedChange> {
  const { inputs, set, secrets, config, ...scope } = patch;
  const earlier = await findSharedValues(db, name);
  if (!earlier && (await listSharedScopes(db)).length >= limits.sharedSets) {
    throw new StackyardError(
      "invalid_request",
      `There are ${limits.sharedSets} sets of shared values, which is the limit.`,
    );
  }
  const before = earlier ? keys.open<SharedValues>(earlier.sealed, name) : noSharedValues;
  requireNoMasks({ inputs, set, secrets, config }, { ...emptySpec, ...before });
  const values: SharedValues = {
    inputs: mergePatch(inputs ?? before.inputs, set ?? {}),
    secrets: mergeKeys(before.secrets, secrets ?? {}),
    config: mergeKeys(before.config, config ?? {}),
  };
  if (Buffer.byteLength(JSON.stringify(values)) > limits.bodyBytes) {
    throw new StackyardError("body_too_large", `A set of shared values is at most ${limits.bodyBytes / 2 ** 20} MiB.`);
  }

  const row: SharedRow = {
    ...(earlier ?? { name, selector: null, project: null, program: null }),
    ...scope,
    sealed: keys.seal(values, name),
    revision: earlier && canonical(values) === canonical(before) ? earlier.revision : randomUUID(),
    updated_by: actor.name,
    updated_at: Date.now(),
  };
  if (!row.selector && !row.project && !row.program) {
    const why = "so that no values reach every stack by accident";
    throw new StackyardError("invalid_request", `Give a selector, a project or a program, ${why}.`);
  }
  return { earlier, before, row, values };
}

/** The transaction has held the lock on shared values since before the change was prepared. */
export async function writeSharedChange(tx: Store, actor: Actor, change: SharedChange): Promise<void> {
  const { earlier, before, row, values } = change;
  if (earlier && earlier.revision !== row.revision) await keepRevision(tx.db, earlier);
  await saveSharedValues(tx.db, row);
  await raiseGeneration(tx.db);
  const changed = mapValues(values, (after, part) => changedKeys(before[part], after));
  const details = { before: earlier ? outlineOf(tx, earlier) : null, after: outlineOf(tx, row), changed };
  await audit(tx.db, actor, { action: "shared.change", target: row.name, details });
}

/** A set as the audit log has it: whom it is for, and its keys without their values. */
function outlineOf(store: Store, row: SharedRow): object {
  return pick(toSharedSet(store, row, false), ["selector", "project", "program", "keys"]);
}

/** A stack keeps the values until its next `up`. */
export function deleteSharedSet(service: Service, actor: Actor, name: string): Promise<SharedSet> {
  authorize(actor, "share");
  return transact(service, async (tx) => {
    await lockPurpose(tx.db, "shared values");
    const row = await findSharedValues(tx.db, name);
    if (!row) throw noSuchSet(name);
    await keepRevision(tx.db, row);
    await deleteSharedValues(tx.db, name);
    await raiseGeneration(tx.db);
    await audit(tx.db, actor, { action: "shared.delete", target: name, details: { before: outlineOf(tx, row) } });
    return toSharedSet(tx, row, false);
  });
}

export async function findSharedSets({ store }: Service, actor: Actor): Promise<Page<SharedSet>> {
  authorize(actor, "browse");
  const items: SharedSet[] = [];
  for (const scope of await listSharedScopes(store.db)) {
    // The sets are read one at a time, since each can be large and only its keys are shown.
    const row = (await maySeeScope(store.db, actor, scope)) && (await findSharedValues(store.db, scope.name));
    if (row) items.push(toSharedSet(store, row, false));
  }
  return { items, next: null };
}

export async function readSharedSet(
  service: Service,
  actor: Actor,
  name: string,
  showSecrets: boolean,
): Promise<SharedSet> {
  authorize(actor, showSecrets ? "readSharedSecrets" : "browse");
  const row = await getSet(service.store.db, actor, name);
  if (showSecrets) await auditSecretRead(service, actor, { target: name }, "shared values");
  return toSharedSet(service.store, row, showSecrets);
}

/** Each deployed stack that has the values or is meant to, by name. With `pending`, only those that lack the present ones. */
export async function findSharedUses(
  { store }: Service,
  actor: Actor,
  name: string,
  query: Paging & { pending?: boolean },
): Promise<Page<SharedUse>> {
  const { db, keys } = store;
  const { reach } = stackFilterFor(actor, "read");
  const set = await getSet(db, actor, name);
  const values = keys.open<SharedValues>(set.sealed, name);
  const revisions = await readSharedUses(db, name);
  const matching = await listDeployedStacks(db, {
    selector: set.selector ?? undefined,
    program: set.program ?? undefined,
    projects: set.project ? [set.project] : undefined,
  });
  const meant = new Set(matching.map(({ id }) => id));
  const visible = reach && new Set(await listStackIds(db, { reach }));
  const isShown = (id: string): boolean => id > (query.cursor ?? "") && (visible?.has(id) ?? true);

  const items: SharedUse[] = [];
  const shown = union([...meant], [...revisions.keys()]).filter(isShown);
  for (const ids of chunk(shown.sort(), ROWS_PER_STATEMENT)) {
    for (const { id, project, spec } of sortBy(await readSpecs(db, ids), ["id"])) {
      const overrides = overridesOf(withoutShared(keys.open<Spec>(spec, id) ?? emptySpec), values, project);
      const status = statusOf(meant.has(id), revisions.get(id), set.revision);
      if (!query.pending || status !== "current" || overrides.length > 0)
        items.push({ ...parseStackId(id), status, overrides });
    }
    if (items.length > query.limit) break;
  }
  return toPage(items, query.limit, stackIdOf);
}

function statusOf(isMeant: boolean, revision: string | undefined, present: string): SharedUse["status"] {
  if (!isMeant) return "leftover";
  if (revision === undefined) return "missing";
  return revision === present ? "current" : "outdated";
}

function overridesOf(own: Spec, shared: SharedValues, project: string): string[] {
  const config = Object.keys(shared.config).filter((key) => Object.hasOwn(own.config, qualify(key, project)));
  const secrets = Object.keys(shared.secrets).filter((key) => Object.hasOwn(own.secrets, key));
  const inputs = Object.keys(shared.inputs).filter((key) => Object.hasOwn(own.inputs, key));
  return Object.entries({ inputs, secrets, config }).flatMap(([part, names]) => names.map((key) => `${part}.${key}`));
}

async function getSet(db: Db, actor: Actor, name: string): Promise<SharedRow> {
  const row = await findSharedValues(db, name);
  if (row && (await maySeeScope(db, actor, row))) return row;
  throw noSuchSet(name);
}

function noSuchSet(name: string): StackyardError {
  return new StackyardError("not_found", `There are no shared values "${name}".`);
}

function toSharedSet({ keys }: Store, row: SharedRow, showSecrets: boolean): SharedSet {
  const { name, selector, project, program } = row;
  const values = keys.open<SharedValues>(row.sealed, name);
  return {
    name,
    selector,
    project,
    program,
    keys: mapValues(values, (part) => Object.keys(part)),
    values: showSecrets ? values : null,
    updatedBy: row.updated_by,
    updatedAt: toTime(row.updated_at),
  };
}
