// Gives a run's CLI the worker's access to state in S3, and to an AWS KMS key.
import { readIfPresent } from "../../../programs/files/if-present.js";
import { awsFiles, awsTokenLinks } from "../logins.js";
import { BACKEND, isShared, passVariables, removeVariables, reserve, SECRETS_PROVIDER, type Draft } from "./draft.js";

const STATE_PROFILE = "stackyard-state";
const STATE_CREDENTIALS_FILE = "../../state-credentials";

const keyVariables = /^AWS_(ACCESS_KEY(_ID)?|SECRET_(ACCESS_)?KEY|SESSION_TOKEN)$/;
/** These choose an identity, unless a URL names a profile. */
const identityVariables = new RegExp(
  `${keyVariables.source}|^AWS_((DEFAULT_)?PROFILE|ROLE_ARN|WEB_IDENTITY_TOKEN_FILE)$`,
);
/** These tell an AWS profile without keys where to get its credentials. */
const machineVariables = /^AWS_(CONTAINER_|EC2_METADATA_SERVICE_)/;
const regionVariables = /^AWS_(DEFAULT_)?REGION$/;
const fileVariables = /^AWS_(CONFIG_FILE|SHARED_CREDENTIALS_FILE)$/;
const endpointVariables = /^AWS_(ENDPOINT_URL(_S3|_KMS|_STS|_SSO|_SSO_OIDC)?|IGNORE_CONFIGURED_ENDPOINT_URLS)$/;

export function reachAws(draft: Draft): void {
  const usesS3 = draft.backend.scheme === "s3";
  const usesKms = draft.secretsProvider.scheme === "awskms";
  if (usesS3 || usesKms) passVariables(draft, /^AWS_/);
  if (usesKms) reachKms(draft);
  if (usesS3) reachS3(draft);

  // The worker's identity is removed, since an SDK would prefer some of its variables, such as a role's token, to the
  // profile's.
  const profileHasIdentity = Object.keys(draft.profileEnv).some((name) => identityVariables.test(name));
  if (profileHasIdentity && !kmsReadsIdentityVariables(draft)) removeVariables(draft, identityVariables);
}

/**
 * The URL of a secrets provider is stored in each stack's state, so nothing can be added to it here. What it does not
 * name comes from the environment, and a profile must leave that alone.
 */
function reachKms(draft: Draft): void {
  useWorkerFiles(draft, SECRETS_PROVIDER);
  reserve(draft, endpointVariables, SECRETS_PROVIDER);
  reserve(draft, machineVariables, SECRETS_PROVIDER);
  if (kmsReadsIdentityVariables(draft)) {
    reserve(draft, identityVariables, SECRETS_PROVIDER, "Add `profile=NAME` to its URL");
  }
  if (!draft.secretsProvider.options.has("region")) {
    reserve(draft, regionVariables, SECRETS_PROVIDER, "Add `region=NAME` to its URL");
  }
}

function kmsReadsIdentityVariables({ secretsProvider }: Draft): boolean {
  return secretsProvider.scheme === "awskms" && !secretsProvider.options.has("profile");
}

/**
 * The backend and the AWS provider read the same variables. An SDK prefers a region and a profile that it is given by
 * name, so the worker's own are written into the backend's URL, where no variable can displace them.
 */
function reachS3(draft: Draft): void {
  const { options } = draft.backend;
  const region = options.get("region") ?? workerRegion(draft);
  if (region) options.set("region", region);
  else reserve(draft, regionVariables, BACKEND, "Add `region=NAME` to its URL");

  const keys = options.has("profile") ? undefined : workerKeys(draft);
  if (keys) {
    addStateProfile(draft, keys);
    // These keys are for the state. Providers get them only if KMS needs them too, or if the settings ask for it.
    const keepKeys = kmsReadsIdentityVariables(draft) || draft.passEnv.includes("AWS_ACCESS_KEY_ID");
    if (!keepKeys) removeVariables(draft, keyVariables);
    return;
  }

  useWorkerFiles(draft, BACKEND);
  reserve(draft, machineVariables, BACKEND);
  const usesSharedIdentity = Object.keys(draft.profileEnv).some(
    (name) => identityVariables.test(name) && isShared(draft, name),
  );
  if (usesSharedIdentity) return;

  const role = options.has("profile") ? undefined : workerRole(draft);
  const named = role ? undefined : workerProfile(draft);
  if (named) {
    options.set("profile", named);
    reserve(draft, endpointVariables, BACKEND);
  } else {
    // An AWS profile without any settings uses the role of the container or the machine.
    addStateProfile(draft, role ?? {});
  }
}

type ProfileSettings = Record<string, string | undefined>;

function workerKeys({ worker }: Draft): ProfileSettings | undefined {
  if (!worker.AWS_ACCESS_KEY_ID || !worker.AWS_SECRET_ACCESS_KEY) return undefined;
  return {
    aws_access_key_id: worker.AWS_ACCESS_KEY_ID,
    aws_secret_access_key: worker.AWS_SECRET_ACCESS_KEY,
    aws_session_token: worker.AWS_SESSION_TOKEN,
  };
}

/** The role of a pod's service account on EKS. */
function workerRole({ worker }: Draft): ProfileSettings | undefined {
  if (!worker.AWS_WEB_IDENTITY_TOKEN_FILE) return undefined;
  return {
    role_arn: worker.AWS_ROLE_ARN,
    web_identity_token_file: worker.AWS_WEB_IDENTITY_TOKEN_FILE,
    role_session_name: worker.AWS_ROLE_SESSION_NAME,
  };
}

/** The profile in the worker's own files that plain `pulumi` would use, if there is one. */
function workerProfile({ worker, backend }: Draft): string | undefined {
  const named = backend.options.get("profile") || worker.AWS_PROFILE || worker.AWS_DEFAULT_PROFILE;
  if (named) return named;
  return profileLines(worker, "default").length > 0 ? "default" : undefined;
}

function workerRegion(draft: Draft): string | undefined {
  const { worker } = draft;
  const fromVariable = worker.AWS_REGION || worker.AWS_DEFAULT_REGION;
  if (fromVariable) return fromVariable;
  const lines = profileLines(worker, workerProfile(draft) ?? "default");
  return lines.map((line) => /^region\s*=\s*([\w-]+)/i.exec(line)?.[1]).findLast(Boolean);
}

/** The lines of one profile: those in the config file, and then those in the credentials file, which win. */
function profileLines(worker: Draft["worker"], name: string): string[] {
  const { AWS_CONFIG_FILE, AWS_SHARED_CREDENTIALS_FILE } = awsFiles(worker);
  const lines: string[] = [];
  for (const file of [AWS_CONFIG_FILE, AWS_SHARED_CREDENTIALS_FILE]) {
    let section: string | undefined;
    for (const line of readIfPresent(file)?.split("\n") ?? []) {
      const heading = /^\s*\[\s*(?:profile\s+)?([^\]]*)\]/.exec(line);
      if (heading) section = heading[1]?.trim();
      else if (section === name) lines.push(line);
    }
  }
  return lines;
}

/** Makes the backend use an AWS profile with these settings, by adding it to a copy of the run's credentials file. */
function addStateProfile(draft: Draft, settings: ProfileSettings): void {
  const workerSetsEndpoint = Object.keys(draft.worker).some((name) => endpointVariables.test(name));
  reserve(draft, workerSetsEndpoint ? endpointVariables : /^AWS_IGNORE_CONFIGURED_ENDPOINT_URLS$/, BACKEND);
  const allSettings = { ...settings, ignore_configured_endpoint_urls: String(!workerSetsEndpoint) };
  const lines = Object.entries(allSettings).flatMap(([name, value]) => (value ? `${name}=${value}` : []));

  const runsFile = draft.profileEnv.AWS_SHARED_CREDENTIALS_FILE ?? draft.env.AWS_SHARED_CREDENTIALS_FILE;
  const otherProfiles = (runsFile && readIfPresent(runsFile)) ?? "";
  draft.files[STATE_CREDENTIALS_FILE] = [otherProfiles, `[${STATE_PROFILE}]`, ...lines, ""].join("\n");
  draft.env.AWS_SHARED_CREDENTIALS_FILE = STATE_CREDENTIALS_FILE;
  delete draft.profileEnv.AWS_SHARED_CREDENTIALS_FILE;
  draft.backend.options.set("profile", STATE_PROFILE);
}

function useWorkerFiles(draft: Draft, reader: string): void {
  Object.assign(draft.env, awsFiles(draft.worker));
  Object.assign(draft.homeLinks, awsTokenLinks(draft.worker));
  reserve(draft, fileVariables, reader);
}
