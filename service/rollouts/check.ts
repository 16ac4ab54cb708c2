// Works out a new rollout's stacks and versions, and has each stack's inputs checked before the first wave.
import { isEqual, partition, pick, uniqBy } from "es-toolkit";
import { basisOfRevision, changedPaths, revisionOf } from "../../model/deployments/basis.js";
import { traitsOf } from "../../model/deployments/operations.js";
import { aboutStack, orRefusal, refusalAt, StackyardError } from "../../model/errors.js";
import { authorize, stackFilterFor } from "../../model/identity/access.js";
import type { Actor } from "../../model/identity/actor.js";
import type { RolloutChange, RolloutPlan, StackChoice } from "../../model/rollouts/rollout.js";
import { operationOf, permissionToRollOut } from "../../model/rollouts/rules.js";
import { maskRolloutChange } from "../../model/rollouts/shown-change.js";
import type { Spec } from "../../model/stacks/spec.js";
import { someOf } from "../../model/text/count.js";
import { readNewestNumber } from "../../store/rollouts.js";
import { listDeployedStacks, type DeployedStack } from "../../store/stack-lists.js";
import { authorizeRequest } from "../deployments/authorize.js";
import { basisOf } from "../deployments/basis.js";
import { prepare } from "../deployments/prepare.js";
import type { Service } from "../service.js";
import { programOfVersionId } from "../versions/resolve.js";
import { requireDestroyConfirmed, requireKnownNegations } from "./mass-destroy.js";
import { findStaleAmong } from "./downstream.js";
import type { NewMember, NewRollout } from "./start.js";
import { isPinnedAgainst, resolveShipped, versionToShip, type Shipped } from "./versions.js";

const REFUSALS_NAMED = 10;

interface Choice extends StackChoice {
  /** The stacks are only to be shown, so a destroy needs no confirmation yet. */
  isProposal?: boolean;
}

interface CheckedRollout extends NewRollout {
  stacks: (NewMember & { revision: string })[];
}

/** The stacks are chosen now. One that gets a matching label later is not added. */
export async function checkRollout(
  service: Service,
  actor: Actor,
  plan: RolloutPlan,
  change: RolloutChange,
  { stacks: stackIds, revisions, destroyCount, ifVersions, isProposal }: Choice = {},
): Promise<CheckedRollout> {
  const { db } = service.store;
  const { destroysStack } = traitsOf(plan.operation);
  if (destroysStack) await requireKnownNegations(db, stackFilterFor(actor, permissionToRollOut(plan)), plan.selector);
  const rollout = await readNewestNumber(db);
  const inScope = await findMatchingStacks(service, actor, plan);
  const idsInScope = inScope.map(({ id }) => id);
  const downstream = plan.stale ? await findStaleAmong(db, idsInScope) : undefined;
  if (downstream?.stale.size === 0) throw new StackyardError("invalid_request", "No stack that matches is stale.");
  const isDue = (id: string): boolean => !downstream || downstream.stale.has(id) || downstream.following.has(id);
  const shown = inScope.filter(({ id }) => isDue(id) && (!revisions || Object.hasOwn(revisions, id)));
  const matching = stackIds ? pickNamed(shown, stackIds) : shown;
  if (plan.promote) authorize(actor, "release");
  if (matching.length === 0) {
    const field = (["selector", "project", "program"] as const).find((name) => plan[name] !== undefined);
    throw refusalAt(field ?? "version", "No deployed stack matches this.");
  }
  const programs = matching.map((stack) => stack.program);
  const versions = await orRefusal(resolveShipped(service, plan, programs));
  if (versions instanceof StackyardError) throw refusalAt("version", versions.message, versions.code);
  if (ifVersions) requireShownVersions(versions, ifVersions, programs);
  const meant = matching.filter(({ program }) => plan.version === undefined || Object.hasOwn(versions, program));
  if (stackIds) pickNamed(meant, stackIds);
  const [pinned, stacks] = partition(meant, (stack) => isPinnedAgainst(plan, versions, stack));
  if (destroysStack && !plan.dryRun && !isProposal) {
    const ids = stacks.map(({ id }) => id);
    const isNamed = (stackIds ?? revisions) !== undefined;
    await requireDestroyConfirmed(db, actor, ids, { isNamed, stated: destroyCount });
  }
  const { unchanged, specs } = await checkInputs(service, actor, { plan, change, versions }, stacks);

  const members = stacks.map((stack) => {
    const revision = revisions?.[stack.id] ?? revisionOf(stack);
    const seen = revision === revisionOf(stack) ? { ...basisOf(stack), rollout } : basisOfRevision(revision);
    const isUnchanged = downstream ? !downstream.stale.has(stack.id) : unchanged.has(stack.id);
    return { id: stack.id, revision, basis: { ...seen, selector: plan.selector }, isUnchanged };
  });
  return { plan, change, shownChange: maskRolloutChange(change, specs), versions, stacks: members, pinned };
}

/** A branch can move, or a source get new code, between the question and its answer. */
function requireShownVersions(versions: Shipped, shown: Shipped, programs: string[]): void {
  if (isEqual(versions, pick(shown, programs))) return;
  throw new StackyardError("superseded", "The code to deploy has changed since it was shown. Nothing was started.");
}

/** Keeps only the named stacks. Throws if one of them is missing, so that it is not left out silently. */
function pickNamed(stacks: DeployedStack[], ids: string[]): DeployedStack[] {
  const found = new Set(stacks.map(({ id }) => id));
  const missing = ids.find((id) => !found.has(id));
  if (missing !== undefined) {
    const why =
      "it is not deployed, is not yours to deploy, or does not fit the rollout's selector, program or version";
    throw refusalAt("stacks", `${missing} cannot be in this rollout: ${why}.`);
  }
  const named = new Set(ids);
  return stacks.filter(({ id }) => named.has(id));
}

export async function findMatchingStacks(
  { store }: Service,
  actor: Actor,
  plan: Pick<RolloutPlan, "project" | "selector" | "program" | "version" | "dryRun">,
): Promise<DeployedStack[]> {
  const filter = stackFilterFor(actor, permissionToRollOut(plan), plan.project);

  // A version's ID belongs to one program, so it limits the rollout to that program's stacks.
  const named = plan.version === undefined ? undefined : await programOfVersionId(store.db, plan.version);
  return listDeployedStacks(store.db, { ...filter, selector: plan.selector, program: plan.program ?? named });
}

/**
 * Has each stack's program check its new inputs, and returns the stacks that the rollout would not change, and a new
 * spec for each version. A dry run checks only one stack of each program, which catches a misspelt field, since its
 * previews report on the rest.
 */
async function checkInputs(
  service: Service,
  actor: Actor,
  { plan, change, versions }: { plan: RolloutPlan; change: RolloutChange; versions: Shipped },
  stacks: DeployedStack[],
): Promise<{ unchanged: Set<string>; specs: Spec[] }> {
  const unchanged = new Set<string>();
  const specs = new Map<string | undefined, Spec>();
  const checksAll = traitsOf(plan.operation).runsProgram && !plan.dryRun;
  const refusals: StackyardError[] = [];
  for (const stack of checksAll ? stacks : uniqBy(stacks.toReversed(), ({ program }) => program)) {
    const request = {
      operation: operationOf(plan),
      ...change,
      version: await versionToShip(service.store.db, plan, versions, stack),
    };
    const authorizing = authorizeRequest(service.store, actor, { stackId: stack.id, request, origin: "rollout" });
    const result = await orRefusal(authorizing.then((authorized) => prepare(service, authorized)));
    if (!(result instanceof StackyardError)) {
      if (checksAll && changedPaths(result.before, result.spec).length === 0) unchanged.add(stack.id);
      specs.set(result.spec.version, result.spec);
      continue;
    }
    if (result.code !== "invalid_inputs") throw aboutStack(stack.id, result);
    refusals.push(aboutStack(stack.id, result));
  }

  const [first] = refusals;
  if (!first) return { unchanged, specs: [...specs.values()] };
  const messages = refusals.map(({ message }) => message);
  const lines = someOf(messages, REFUSALS_NAMED, (count) => `${count} more stacks are refused too.`);
  throw new StackyardError(first.code, lines.join("\n"), { issues: first.issues });
}
