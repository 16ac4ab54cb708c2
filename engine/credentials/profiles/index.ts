import type { RunClaims, TokenOrder } from "../../../model/credentials/federation.js";
import type { Profile } from "../../../model/credentials/profiles.js";
import { StackyardError } from "../../../model/errors.js";
import type { ValuePlaces } from "../../../programs/files/read-value.js";
import { awsGrant } from "./aws.js";
import { azureGrant } from "./azure.js";
import { gcpGrant } from "./gcp.js";
import { kubernetesGrant } from "./kubernetes.js";
import { ProfileReader, type ProfileGrant } from "./values.js";

export interface ResolvedProfiles {
  env: Record<string, string>;
  /** Defaults for the stack's config. None is secret. */
  config: Record<string, string>;
  /** Text by path, relative to the run's directory, whose `home` folder is the run's HOME. All are secret. */
  files: Record<string, string>;
  /** By path from the run's HOME, the worker's folder that it is a link to. */
  homeLinks: Record<string, string>;
  /** The tokens that are still to be signed. */
  tokens: TokenOrder[];
  /** The worker's files that `files` name. */
  paths: string[];
  /** Values to mask in logs and errors. */
  sensitive: string[];
  /** For each variable in `env`, the profile that sets it. */
  origins: Record<string, { profile: string; sharedWithState: boolean }>;
}

export function noProfiles(): ResolvedProfiles {
  return { env: {}, config: {}, files: {}, homeLinks: {}, tokens: [], paths: [], sensitive: [], origins: {} };
}

/** Reads the named profiles afresh, so that a rotated file takes effect on the next run. */
export async function resolveProfiles(
  names: string[],
  profiles: Record<string, Profile>,
  places: ValuePlaces,
  access: RunClaims["access"] = "read",
): Promise<ResolvedProfiles> {
  const resolved = noProfiles();
  const owners = new Map<string, string>();

  for (const name of new Set(names)) {
    const profile = Object.hasOwn(profiles, name) ? profiles[name] : undefined;
    if (!profile) throw new StackyardError("unknown_profile", `The worker's settings have no profile "${name}"`);
    const reader = new ProfileReader(name, places, access);
    const grant = await grantOf(profile, reader);
    const sharedWithState = "sharedWithState" in profile && profile.sharedWithState === true;
    for (const part of ["env", "config", "files", "homeLinks"] as const) {
      for (const [key, value] of Object.entries(grant[part] ?? {})) {
        if (value === undefined) continue;
        takeOwnership(owners, key, name);
        resolved[part][key] = value;
        if (part === "env") resolved.origins[key] = { profile: name, sharedWithState };
      }
    }
    for (const [variable, value] of Object.entries(grant.inheritedEnv ?? {})) {
      if (value === undefined || owners.has(variable)) continue;
      resolved.env[variable] = value;
      resolved.origins[variable] = { profile: name, sharedWithState };
    }
    // Two ways to sign in to one provider may share no variable. The provider would then pick one without a word.
    if (profile.provider !== "env") takeOwnership(owners, `the ${profile.provider} credentials`, name);
    if (grant.token) resolved.tokens.push({ ...grant.token, profile: name });
    resolved.paths.push(...(grant.paths ?? []));
    resolved.sensitive.push(...reader.sensitive);
  }
  return { ...resolved, sensitive: [...new Set(resolved.sensitive)] };
}

/** Maps a profile to the variables that its provider reads. Config is stored in the stack's state, so it holds no credential. */
async function grantOf(profile: Profile, read: ProfileReader): Promise<ProfileGrant> {
  switch (profile.provider) {
    case "gcp":
      return gcpGrant(profile, read);
    case "kubernetes":
      return kubernetesGrant(profile, read);
    case "azure":
      return azureGrant(profile, read);
    case "aws":
      return awsGrant(profile, read);
    case "cloudflare":
      return {
        env: {
          CLOUDFLARE_API_TOKEN: await read.secret("apiToken", profile.apiToken),
          CLOUDFLARE_API_KEY: await read.secret("apiKey", profile.apiKey),
          CLOUDFLARE_EMAIL: await read.text("email", profile.email),
          CLOUDFLARE_API_USER_SERVICE_KEY: await read.secret("apiUserServiceKey", profile.apiUserServiceKey),
        },
      };
    case "hetzner":
      return { env: { HCLOUD_TOKEN: await read.secret("token", profile.token) } };
    case "env": {
      const env: ProfileGrant["env"] = {};
      for (const [name, source] of Object.entries(profile.variables)) {
        env[name] = typeof source === "string" ? source : await read.secret(`variables.${name}`, source);
      }
      return { env };
    }
  }
}

/** Records that the profile sets this, and refuses if another profile already does. */
function takeOwnership(owners: Map<string, string>, what: string, profile: string): void {
  const other = owners.get(what);
  if (other) throw new StackyardError("credentials", `Profiles "${other}" and "${profile}" both set ${what}; use one`);
  owners.set(what, profile);
}
