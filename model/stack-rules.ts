// What it takes to change a stack's settings.
import { isEqual } from "es-toolkit";
import type { Permission } from "./access.js";
import { isLooser } from "./approval.js";
import { StackyardError } from "./errors.js";
import type { StackPatch, StackSettings } from "./stack.js";

/** The permissions that a patch needs on its stack. */
export function permissionsFor(patch: StackPatch, before: StackSettings): Permission[] {
  const needed: Permission[] = ["manage"];

  const dropsApproval = patch.requireApproval !== undefined && isLooser(patch.requireApproval, before.requireApproval);
  const dropsProtection = patch.protected === false && before.protected;
  const movesWindow = patch.window !== undefined && before.window !== null && !isEqual(patch.window, before.window);
  if (dropsApproval || dropsProtection || movesWindow) needed.push("loosen");

  // Each of these has Stackyard deploy the stack later, with the stack's credentials.
  const startsRollbacks = patch.rollbackOnFailure && !before.rollbackOnFailure;
  if (patch.ttlSeconds || patch.drift || startsRollbacks) needed.push("deploy");
  return needed;
}

/** When the stack expires once the patch is applied. Null for never. */
export function expiryAfter(patch: StackPatch, expiresAt: number | null, now: number): number | null {
  if (patch.ttlSeconds === undefined) return expiresAt;
  return patch.ttlSeconds === null ? null : Math.round(now + patch.ttlSeconds * 1000);
}

export function requireConsistent(id: string, settings: StackSettings, expiresAt: number | null): void {
  if (settings.protected && expiresAt !== null) {
    throw new StackyardError("stack_protected", `${id} cannot be both protected and have a time to live.`);
  }
}
