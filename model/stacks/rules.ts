// What it takes to change a stack's settings.
import { isEqual } from "es-toolkit/predicate/isEqual";
import { demandsOthers, isLooser } from "../deployments/approval.js";
import type { StackPermission } from "../identity/access.js";
import { DEFAULT_POOL } from "../names.js";
import type { StackPatch, StackSettings } from "./stack.js";

/** What it takes to lift one of the stack's guards. */
export function permissionToLoosen(settings: StackSettings): StackPermission {
  return demandsOthers(settings) ? "loosenShared" : "loosen";
}

/** The permissions that a patch needs on its stack. */
export function permissionsFor(patch: StackPatch, before: StackSettings): StackPermission[] {
  const needed: StackPermission[] = ["manage"];

  const after = { ...before, ...patch };
  const dropsApproval = isLooser(after.requireApproval, before.requireApproval);
  const dropsApprovers = after.approvers < before.approvers || (before.separateApprover && !after.separateApprover);
  const dropsProtection = before.protected && !after.protected;
  const movesWindow = before.window !== null && !isEqual(after.window, before.window);
  const changesPool = after.pool !== before.pool;
  const leavesPool = changesPool && before.pool !== DEFAULT_POOL;
  const loosens = dropsApproval || dropsApprovers || dropsProtection || movesWindow || leavesPool;
  if (loosens) needed.push(permissionToLoosen(before));
  // Another pool's workers have other credentials behind the same profiles.
  if (changesPool) needed.push("deploy");
  // Its readers can see the secrets among its outputs.
  if (after.readableBy !== null && !isEqual(after.readableBy, before.readableBy)) needed.push("deploy");

  // Each of these has Stackyard deploy the stack later, with the stack's credentials.
  const startsRollbacks = patch.rollbackOnFailure && !before.rollbackOnFailure;
  if (patch.ttlSeconds || patch.drift || patch.onStale === "up" || startsRollbacks) needed.push("deploy");
  return needed;
}

/** When the stack expires once the patch is applied. Null for never. */
export function expiryAfter(patch: StackPatch, expiresAt: number | null, now: number): number | null {
  if (patch.ttlSeconds === undefined) return expiresAt;
  return patch.ttlSeconds === null ? null : Math.round(now + patch.ttlSeconds * 1000);
}
