import { createPrivateKey } from "node:crypto";
import { isObject } from "../../model/json.js";
import type { Profile } from "../../model/profiles.js";
import type { Grant, ProfileReader } from "./values.js";

type GcpProfile = Extract<Profile, { provider: "gcp" }>;
type Key = Record<string, unknown>;

/** Where Google's libraries look by default, and so where a kubeconfig's exec plugin finds the key. */
const defaultCredentialsFile = "home/.config/gcloud/application_default_credentials.json";

export async function gcpGrant(profile: GcpProfile, read: ProfileReader): Promise<Grant> {
  const givenProject = await read.text("project", profile.project);
  const key = (await wholeKey(profile, read)) ?? (await keyFromFields(profile, read, givenProject));
  const credentials = key && JSON.stringify(key);
  read.mask(credentials, key?.private_key, key?.client_secret, key?.refresh_token);

  const project = givenProject ?? (typeof key?.project_id === "string" ? key.project_id : undefined);
  // The default zone would contradict a region of the user's choice.
  const zone = (await read.text("zone", profile.zone)) ?? (profile.region ? undefined : "europe-west1-b");
  const region = (await read.text("region", profile.region)) ?? zone?.replace(/-[a-z]$/, "");
  const impersonate = await read.text("impersonateServiceAccount", profile.impersonateServiceAccount);
  return {
    env: {
      GOOGLE_CREDENTIALS: credentials,
      GOOGLE_OAUTH_ACCESS_TOKEN: await read.secret("accessToken", profile.accessToken),
      GOOGLE_IMPERSONATE_SERVICE_ACCOUNT: impersonate,
      GOOGLE_PROJECT: project,
      GOOGLE_REGION: region,
      GOOGLE_ZONE: zone,
    },
    config: { "gcp:project": project, "gcp:region": region, "gcp:zone": zone },
    files: credentials ? { [defaultCredentialsFile]: credentials } : {},
  };
}

async function wholeKey(profile: GcpProfile, read: ProfileReader): Promise<Key | undefined> {
  const text = await read.secret("credentials", profile.credentials);
  if (text === undefined) return undefined;
  let key: unknown;
  try {
    key = JSON.parse(text);
  } catch {
    // The parser's own message quotes the text.
    throw read.error("credentials", "is not JSON; it must be the key's text, so give a path as {file: PATH}");
  }
  if (!isObject(key) || typeof key.type !== "string") throw read.error("credentials", 'is not a key: it has no "type"');
  if (key.type !== "service_account") return key;
  return { ...key, private_key: mendKey(key.private_key, "credentials", read) };
}

async function keyFromFields(profile: GcpProfile, read: ProfileReader, project?: string): Promise<Key | undefined> {
  if (!profile.privateKey) return undefined;
  return {
    type: "service_account",
    project_id: project,
    private_key_id: await read.text("privateKeyId", profile.privateKeyId),
    private_key: mendKey(await read.secret("privateKey", profile.privateKey), "privateKey", read),
    client_email: await read.text("clientEmail", profile.clientEmail),
    client_id: await read.text("clientId", profile.clientId),
    token_uri: "https://oauth2.googleapis.com/token",
  };
}

/** A key copied out of its JSON file into a variable keeps each newline as a backslash and an "n". */
function mendKey(key: unknown, field: string, read: ProfileReader): string {
  const pem = `${(typeof key === "string" ? key : "").replaceAll("\\n", "\n").trim()}\n`;
  try {
    createPrivateKey(pem);
  } catch {
    throw read.error(field, "holds no private key in PEM form");
  }
  return pem;
}
