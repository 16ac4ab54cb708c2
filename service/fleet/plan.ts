// Works out what a list of tenants would change, and checks every row. It writes nothing.
import { isEmptyObject, pick } from "es-toolkit";
import { setImmediate } from "node:timers/promises";
import { changedPaths, SHARED_PATH, type Basis, type Path } from "../../model/deployments/basis.js";
import { pinnedError } from "../../model/deployments/guards.js";
import type { Change, LabelPatch } from "../../model/deployments/request.js";
import { aboutStack, orRefusal, StackyardError, type FieldIssue } from "../../model/errors.js";
import { changeFor, noListedKeys, type ListedKeys, type Tenant, type TenantPlan } from "../../model/fleet/fleet.js";
import type { RowSettings } from "../../model/fleet/settings.js";
import { authorize, isAllowed, requireSomewhere } from "../../model/identity/access.js";
import type { Actor } from "../../model/identity/actor.js";
import { canonical } from "../../model/json.js";
import { DEFAULT_POOL, parseStackId } from "../../model/names.js";
import type { MemberChange } from "../../model/rollouts/rollout.js";
import { withoutShared, withShared } from "../../model/shared-values/layer.js";
import { compareSpecs, type Difference } from "../../model/stacks/comparison.js";
import { requireNoMasks } from "../../model/stacks/masked-spec.js";
import { requireProfilesOfPool } from "../../model/stacks/pools.js";
import { applyIntent, emptySpec, mergeKeys, type Spec } from "../../model/stacks/spec.js";
import type { StackPatch } from "../../model/stacks/stack.js";
import { hasUnfinished, isPartlyDestroyed } from "../../store/deployments.js";
import { labelsOf } from "../../store/labels.js";
import { findStack, getStack } from "../../store/stacks.js";
import type { StackRow } from "../../store/tables.js";
import { basisOf } from "../deployments/basis.js";
import { checkSignupInputs, requireKnownProfiles } from "../deployments/prepare.js";
import { forecastOf } from "../deployments/queue.js";
import { authorizeStack, targetOfRequest } from "../identity/access.js";
import type { Service } from "../service.js";
import { layerOf } from "../shared-values/layer.js";
import { requirePatchAllowed, requirePatchConsistent } from "../stacks/configure.js";
import { requireLabelsAllowed } from "../stacks/labels.js";
import { requirePlaceable } from "../stacks/place.js";
import { chooseVersion } from "../versions/choose.js";
import { checkProgram, noProgramError } from "../versions/open.js";
import { requireNotBlocked } from "../versions/promote.js";
import { resolveVersion } from "../versions/resolve.js";
import { findCycles } from "./dependencies.js";
import { settingsChangeFor, type StackToConfigure } from "./settings.js";
import type { SetsPlan } from "./shared-sets.js";
import { asSignupRow } from "./signup.js";

export interface PlannedTenant {
  id: string;
  basis: Basis;
  /** Absent if the stack needs nothing. */
  shown?: TenantPlan;
  /** What its deployment asks for, if it needs one. */
  change?: MemberChange;
  labels: LabelPatch;
  /** What it is configured with before any deployment starts. This creates a stack that does not exist yet. */
  patch?: StackPatch;
  /** The keys that the list gives the stack. Absent if they are already on record. */
  keys?: ListedKeys;
}

export interface ListToPlan {
  actor: Actor;
  permission: "deploy" | "preview" | "signup";
  tenants: Tenant[];
  sets: SetsPlan;
  /** The rollouts whose queued deployments will not run. */
  calledOff: string[];
}

/** Throws an error that names every bad row and every bad set. */
export async function planTenants(service: Service, list: ListToPlan): Promise<PlannedTenant[]> {
  const { actor, tenants, sets } = list;
  const planner = new Planner(service, list);
  const results: (PlannedTenant | StackyardError)[] = [];
  const seen = new Set<string>();
  for (const tenant of tenants) {
    const twice = seen.has(tenant.stack) && new StackyardError("invalid_request", "it is in the list twice");
    results.push(twice || (await orRefusal(planner.plan(tenant))));
    seen.add(tenant.stack);
    // SQLite's queries never give up the event loop, so this lets the API serve other requests.
    await setImmediate();
  }
  const planned = results.filter((result): result is PlannedTenant => !(result instanceof StackyardError));
  const cycles = await findCycles(service.store.db, actor, stacksToConfigure(planned));

  const issues: FieldIssue[] = [];
  let forbidden: StackyardError | undefined;
  for (const [index, { stack }] of tenants.entries()) {
    const result = results[index];
    const refusal = result instanceof StackyardError ? result : cycles.get(stack);
    if (!refusal) continue;
    issues.push({ path: `stacks.${index}`, message: `${stack}: ${refusal.message}` });
    if (refusal.code === "forbidden") forbidden ??= aboutStack(stack, refusal);
  }
  const refused = issues.length > 0 ? `${issues.length} of ${tenants.length} rows are` : "A set of shared values is";
  issues.push(...sets.issues);
  const [first] = issues;
  if (!first) return planned;
  if (forbidden) throw new StackyardError("forbidden", forbidden.message, { issues });
  throw new StackyardError("invalid_inputs", `${refused} refused, so nothing was done. ${first.message}`, { issues });
}

export function stacksToConfigure(tenants: PlannedTenant[]): StackToConfigure[] {
  return tenants.flatMap(({ id, patch }) => (patch ? [{ id, patch }] : []));
}

/** A row, with its stack as it is now. */
interface Row {
  tenant: Tenant;
  stack: StackRow | undefined;
  /** What the stack will remember once its queue is done. */
  before: Spec;
  program: string;
  labels: Record<string, string>;
}

class Planner {
  /** Each version is looked up only once, so that every stack gets the same code. */
  private readonly versions: Map<string, Promise<string | undefined>> = new Map();
  private readonly rows: Set<string>;
  private readonly upstreams: Set<string>;
  private readonly isSignup: boolean;

  constructor(
    private readonly service: Service,
    private readonly list: ListToPlan,
  ) {
    this.rows = new Set(list.tenants.map(({ stack }) => stack));
    this.upstreams = new Set(list.tenants.flatMap(({ dependsOn = [] }) => dependsOn));
    this.isSignup = list.permission === "signup";
  }

  async plan(given: Tenant): Promise<PlannedTenant> {
    const { store, settings } = this.service;
    const { actor, sets } = this.list;
    const row = await this.authorizeRow(given);
    const { tenant, stack, before, program } = row;
    const id = tenant.stack;

    // A signup neither removes what a list has given the stack, nor makes it one that a list could prune.
    const earlier = this.isSignup ? null : (stack?.listed_keys ?? null);
    const { change, labels, keys } = changeFor(tenant, withoutShared(before), row.labels, earlier ?? noListedKeys);
    if (!this.isSignup) await requireLabelsAllowed(store, settings, actor, stack ?? id, row.labels, labels, sets.after);
    const configured = await settingsChangeFor(store.db, tenant, stack, earlier ?? noListedKeys);
    const patch = await this.patchFor(row, configured.patch, labels);
    const named = tenant.version === undefined ? undefined : await this.resolveNamed(program, tenant.version);
    if (named !== undefined && named !== before.version) change.version = named;

    const allKeys = { ...keys, ...configured.keys };
    const isOnRecord = this.isSignup || canonical(allKeys) === canonical(earlier);
    const planned = { id, basis: basisOf(stack), labels, patch, keys: isOnRecord ? undefined : allKeys };
    const labelDifferences = Object.entries(labels).map(([key, value]) => ({
      path: `labels.${key}`,
      before: row.labels[key],
      after: value ?? undefined,
    }));
    const droppedGuards = configured.droppedGuards.length > 0 ? configured.droppedGuards : undefined;
    const shown = { stack: id, differences: [...labelDifferences, ...configured.differences], droppedGuards };
    const action = await this.actionFor(stack, before, change);
    if (!action) {
      if (shown.differences.length === 0) return planned;
      return { ...planned, shown: { ...shown, action: patch ? "configure" : "label" } };
    }

    // The row's settings are in force by the time its deployment starts.
    const isPinned = patch?.pinned ?? Boolean(stack?.pinned);
    change.version = named ?? (await this.defaultVersion(program, before, isPinned));
    await this.requireVersionChangeAllowed(stack, isPinned, change.version);
    const differences = [...(await this.checkValues(row, change, labels)), ...shown.differences];
    const { pool } = tenant;
    if (pool !== undefined && pool !== (stack?.pool ?? DEFAULT_POOL)) differences.push({ path: "pool", after: pool });
    return {
      ...planned,
      change: { ...change, labels, pool, mayCreate: action === "create" },
      shown: { ...shown, action, differences },
    };
  }

  /** The rights come first, so that an actor without them learns nothing about the stack. */
  private async authorizeRow(given: Tenant): Promise<Row> {
    const { store, settings } = this.service;
    const { actor, permission, calledOff } = this.list;
    const id = given.stack;
    const stack = await findStack(store.db, id);
    const { spec: before } = await forecastOf(store, stack, calledOff);
    let tenant = given;
    if (this.isSignup) {
      tenant = await asSignupRow(this.service, actor, given, { stack, before, rows: this.rows });
    } else {
      requireSomewhere(actor, ["deploy", permission], parseStackId(id).project);
      authorize(actor, permission, {
        ...(await targetOfRequest(store.db, actor, id, tenant.labels)),
        profiles: [...before.profiles, ...(tenant.profiles ?? [])],
      });
    }
    requireKnownProfiles(tenant.profiles ?? [], settings, actor);
    const pool = tenant.pool ?? stack?.pool ?? DEFAULT_POOL;
    await requirePlaceable(store.db, stack, pool);
    requireProfilesOfPool(settings, pool, tenant.profiles ?? []);
    requireNoMasks(pick(tenant, ["inputs", "config"]), before);
    const program = tenant.program ?? before.program;
    if (program === null) throw noProgramError();
    return { tenant, stack, before, program, labels: stack ? await labelsOf(store.db, id) : {} };
  }

  /** Checks what the stack has to be configured with. Undefined if that is nothing. */
  private async patchFor(
    { tenant, stack }: Row,
    changed: RowSettings,
    labels: LabelPatch,
  ): Promise<StackPatch | undefined> {
    const { store } = this.service;
    const { actor, permission } = this.list;
    const id = tenant.stack;
    // A stack has to exist before another can depend on it. A signup takes its names at once, so that no other can.
    const isCreatedNow = !stack?.listed && (this.isSignup || this.upstreams.has(id));
    if (isEmptyObject(changed) && !isCreatedNow) return undefined;
    const patch = { ...changed, labels };
    if (this.isSignup) return patch;

    // The scope `preview` may see the plan of a list that it could not apply.
    const mayApply = isAllowed(actor, "manage", await targetOfRequest(store.db, actor, id, labels));
    if (mayApply) await requirePatchAllowed(this.service, store, actor, stack ?? id, patch);
    else requirePatchConsistent(id, stack, patch);
    for (const upstream of changed.dependsOn?.filter((target) => !this.rows.has(target)) ?? []) {
      await authorizeStack(store.db, actor, mayApply ? "manage" : permission, upstream);
      await getStack(store.db, upstream);
    }
    return patch;
  }

  /** Has the program check the values that the stack would get, and returns how they differ from the present ones. */
  private async checkValues(row: Row, change: Change, labels: LabelPatch): Promise<Difference[]> {
    const { tenant, before, program } = row;
    const name = parseStackId(tenant.stack);
    const changed = applyIntent(before, { changes: [change] }, name.project);
    if (this.isSignup) await checkSignupInputs(this.service, this.list.actor, before, changed);
    const receiver = { ...name, program, labels: mergeKeys(row.labels, labels) };
    const asked = withShared(changed, await layerOf(this.service.store, this.list.sets.after, receiver));
    const { spec: after } = await checkProgram(this.service, { ...asked, check: undefined }, name);
    if (!this.isSignup) return compareSpecs(before, after);

    // The scope `signup` may not read a stack or shared values, so it is shown only what it has sent.
    const sent = { ...emptySpec, program, inputs: tenant.inputs ?? {}, secretInputs: after.secretInputs };
    return compareSpecs(emptySpec, sent);
  }

  /** Undefined if the stack needs no deployment. */
  private async actionFor(
    stack: StackRow | undefined,
    before: Spec,
    change: Change,
  ): Promise<TenantPlan["action"] | undefined> {
    const { db, keys } = this.service.store;
    if (!stack || before.program === null) return "create";
    if (!isEmptyObject(change)) return "update";
    const good = keys.open<Spec>(stack.good_spec, stack.id);
    const isListed = ([part]: Path): boolean => part !== SHARED_PATH && part !== "secrets";
    const isGood = good && !changedPaths({ ...good, version: good.version ?? before.version }, before).some(isListed);
    if (isGood && !(await isPartlyDestroyed(db, stack.id))) return undefined;
    return (await hasUnfinished(db, stack.id, { operations: ["up"], calledOff: this.list.calledOff }))
      ? undefined
      : "retry";
  }

  /** What an `up` that names no version would get now. */
  private defaultVersion(program: string, before: Spec, isPinned: boolean): Promise<string | undefined> {
    const version = program === before.program ? before.version : undefined;
    const request = { operation: "up", spec: { ...emptySpec, program, version }, mayFollow: !isPinned } as const;
    return this.once([program, version, request.mayFollow], async () => {
      const { followedVersion, fallbackVersion } = await chooseVersion(this.service, request);
      return followedVersion ?? version ?? fallbackVersion;
    });
  }

  private resolveNamed(program: string, ref: string): Promise<string | undefined> {
    return this.once([program, ref], () => resolveVersion(this.service, program, ref));
  }

  private once(question: unknown[], ask: () => Promise<string | undefined>): Promise<string | undefined> {
    const key = JSON.stringify(question);
    const answer = this.versions.get(key) ?? ask();
    this.versions.set(key, answer);
    return answer;
  }

  private async requireVersionChangeAllowed(
    stack: StackRow | undefined,
    isPinned: boolean,
    version: string | undefined,
  ): Promise<void> {
    if (version === undefined || version === stack?.version) return;
    if (stack && isPinned && stack.version !== null) throw pinnedError(stack.id, stack.version);
    await requireNotBlocked(this.service.store.db, version);
  }
}
