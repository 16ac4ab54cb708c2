import { StackyardError } from "../../model/errors.js";
import type { Profile } from "../../model/profiles.js";
import { grantOf } from "./grants.js";
import { ProfileReader, type ResolveOptions } from "./values.js";

export interface ResolvedProfiles {
  env: Record<string, string>;
  /** Defaults for the stack's config. None is secret. */
  config: Record<string, string>;
  /** Text by path, relative to the run's directory, whose `home` folder is the run's HOME. All are secret. */
  files: Record<string, string>;
  /** Values to mask in logs and errors. */
  sensitive: string[];
}

/** Reads the named profiles afresh, so that a rotated file takes effect on the next run. */
export async function resolveProfiles(
  names: string[],
  profiles: Record<string, Profile>,
  options: ResolveOptions,
): Promise<ResolvedProfiles> {
  const resolved: ResolvedProfiles = { env: {}, config: {}, files: {}, sensitive: [] };
  const setBy = new Map<string, string>();
  const claim = (what: string, name: string): void => {
    const other = setBy.get(what);
    if (other) throw new StackyardError("credentials", `Profiles "${other}" and "${name}" both set ${what}; use one`);
    setBy.set(what, name);
  };

  for (const name of new Set(names)) {
    const profile = Object.hasOwn(profiles, name) ? profiles[name] : undefined;
    if (!profile) throw new StackyardError("unknown_profile", `The worker's settings have no profile "${name}"`);
    const reader = new ProfileReader(name, options);
    const grant = await grantOf(profile, reader);
    for (const part of ["env", "config", "files"] as const) {
      for (const [key, value] of Object.entries(grant[part] ?? {})) {
        if (value === undefined) continue;
        claim(key, name);
        resolved[part][key] = value;
      }
    }
    // Two ways to sign in to one provider share no variable, and the provider would pick one in silence.
    if (profile.provider !== "env") claim(`the ${profile.provider} credentials`, name);
    resolved.sensitive.push(...reader.sensitive);
  }
  return { ...resolved, sensitive: [...new Set(resolved.sensitive)] };
}
