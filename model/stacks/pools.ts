// Which pool may use which credential profile.
import { StackyardError } from "../errors.js";
import type { Settings } from "../settings.js";

/** A profile that a pool lists works only in the pools that list it. Any other works in all. */
export function isProfileOfPool({ pools }: Settings, pool: string, profile: string): boolean {
  const owners = Object.keys(pools).filter((name) => pools[name]?.profiles.includes(profile));
  return owners.length === 0 || owners.includes(pool);
}

export function requireProfilesOfPool(settings: Settings, pool: string, profiles: string[]): void {
  const foreign = profiles.find((profile) => !isProfileOfPool(settings, pool, profile));
  if (foreign === undefined) return;
  const message = `The stack is in the pool "${pool}", and the profile "${foreign}" belongs to another.`;
  throw new StackyardError("wrong_pool", `${message} Use another profile, or move the stack to that pool.`);
}
