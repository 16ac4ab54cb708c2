// Which version a rollout ships to each stack, and its promotion to the program's current version.
import { uniq } from "es-toolkit";
import { traitsOf } from "../../model/deployments/operations.js";
import { orRefusal, StackyardError } from "../../model/errors.js";
import { authorize } from "../../model/identity/access.js";
import type { Actor } from "../../model/identity/actor.js";
import { hasScope, type RolloutPlan } from "../../model/rollouts/rollout.js";
import { findProgram, lockProgram } from "../../store/programs.js";
import { updateRollout } from "../../store/rollouts.js";
import type { Db, RolloutRow, StackRow } from "../../store/tables.js";
import { haveSameSource, readBlock } from "../../store/versions.js";
import { actorOfRollout } from "../identity/actors.js";
import { currentRightsOf } from "../identity/rights.js";
import type { Service } from "../service.js";
import { requireOffered } from "../versions/known-programs.js";
import { refreshProgram } from "../versions/latest.js";
import { makeCurrent, requireNotBlocked } from "../versions/promote.js";
import { resolveVersion } from "../versions/resolve.js";

/** The version to ship, by program. The stacks of a program that is not listed keep their own versions. */
export type Shipped = Record<string, string>;

/** Resolves the versions once, so that every wave gets the code that the first one ran. */
export async function resolveShipped(service: Service, plan: RolloutPlan, stackPrograms: string[]): Promise<Shipped> {
  if (!traitsOf(plan.operation).remembersRequest || plan.stale) return {};
  const programs = uniq(stackPrograms).sort();
  if (plan.version === undefined) return latestOfFollowed(service, programs);
  const shipped = await resolveNamed(service, plan, plan.version, programs);
  if (plan.dryRun) return shipped;
  for (const id of Object.values(shipped)) await requireNotBlocked(service.store.db, id);
  return shipped;
}

async function latestOfFollowed(service: Service, programs: string[]): Promise<Shipped> {
  const shipped = new Map<string, string>();
  for (const program of programs) {
    const row = await refreshProgram(service, program);
    if (!row?.follows) continue;
    const { latest } = await requireOffered(service, program, row);
    if ((await readBlock(service.store.db, latest)) === null) shipped.set(program, latest);
  }
  return Object.fromEntries(shipped);
}

/** With no selector, project or program, the version alone says which stacks are meant. It must then fit one program. */
async function resolveNamed(service: Service, plan: RolloutPlan, ref: string, programs: string[]): Promise<Shipped> {
  const shipped = new Map<string, string>();
  const misses: string[] = [];
  for (const program of programs) {
    const result = await orRefusal(resolveVersion(service, program, ref));
    if (!(result instanceof StackyardError)) shipped.set(program, result);
    else if (programs.length > 1 && result.code === "unknown_version") misses.push(result.message);
    else throw result;
  }

  const advice = "Say which program you mean.";
  if (shipped.size === 0) throw new StackyardError("unknown_version", uniq(misses).join(" "));
  if (hasScope(plan) && misses.length > 0) throw new StackyardError("unknown_version", `${misses[0]} ${advice}`);
  if (!hasScope(plan) && shipped.size > 1) {
    throw new StackyardError(
      "invalid_request",
      `"${ref}" is a version of ${[...shipped.keys()].join(", ")}. ${advice}`,
    );
  }
  return Object.fromEntries(shipped);
}

type Member = Pick<StackRow, "program" | "version" | "pinned">;

/** A pinned stack still gets the inputs of a rollout that names no version. */
function versionFor(plan: RolloutPlan, shipped: Shipped, { program, version, pinned }: Member): string | undefined {
  const keepsOwn = pinned && version !== null && plan.version === undefined;
  return keepsOwn || program === null || !Object.hasOwn(shipped, program) ? undefined : shipped[program];
}

/** Like `versionFor`, but a stack moves to another source only if the rollout names a version. */
export async function versionToShip(
  db: Db,
  plan: RolloutPlan,
  shipped: Shipped,
  stack: Member,
): Promise<string | undefined> {
  const version = versionFor(plan, shipped, stack);
  const keepsOwn =
    version !== undefined && plan.version === undefined && !(await haveSameSource(db, stack.version, version));
  return keepsOwn ? undefined : version;
}

/** Whether the stack is pinned to another version than the one that the rollout would give it. */
export function isPinnedAgainst(plan: RolloutPlan, shipped: Shipped, stack: Member): boolean {
  const version = versionFor(plan, shipped, stack);
  return Boolean(stack.pinned) && stack.version !== null && version !== undefined && version !== stack.version;
}

/**
 * Promotes the versions of a rollout that has succeeded, if its plan says so. Returns the reason if that is refused.
 */
export async function promoteShipped(trx: Db, rollout: RolloutRow): Promise<string | undefined> {
  const { promote, dryRun } = rollout.plan;
  if (!promote || dryRun) return undefined;
  const shipped = rollout.versions;
  const refusal = await orRefusal(requireMayPromote(trx, rollout, shipped));
  if (refusal) return `The version was not promoted. ${refusal.message}`;

  const before = new Map<string, string | null>();
  for (const [program, id] of Object.entries(shipped)) {
    before.set(program, await makeCurrent(trx, actorOfRollout(rollout), program, id, `rollout ${rollout.id}`));
  }
  await updateRollout(trx, rollout, { current_before: Object.fromEntries(before) });
  return undefined;
}

async function requireMayPromote(db: Db, rollout: RolloutRow, shipped: Shipped): Promise<void> {
  authorize(await currentRightsOf(db, actorOfRollout(rollout)), "release");
  for (const id of Object.values(shipped)) await requireNotBlocked(db, id);
}

/** By program, the version that a rollback would make current again. */
export async function promotionsToUndo(db: Db, rollout: RolloutRow): Promise<Shipped> {
  const earlier = new Map<string, string>();
  for (const [program, before] of Object.entries(rollout.current_before)) {
    const row = await findProgram(db, program);
    if (before !== null && row?.current === rollout.versions[program]) earlier.set(program, before);
  }
  return Object.fromEntries(earlier);
}

/** When a rollout is rolled back, makes the earlier version current again, unless another has been promoted since. */
export async function undoPromotion(trx: Db, actor: Actor, rollout: RolloutRow): Promise<void> {
  for (const program of Object.keys(rollout.current_before)) await lockProgram(trx, program);
  for (const [program, before] of Object.entries(await promotionsToUndo(trx, rollout))) {
    authorize(actor, "release");
    await makeCurrent(trx, actor, program, before);
  }
}
