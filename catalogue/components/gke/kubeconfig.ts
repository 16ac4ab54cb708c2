import { stringify } from "yaml";

/**
 * The kubeconfig's credential plugin, which runs under `node -e`.
 *
 * A token in the kubeconfig would expire within the hour, and Google's own plugin does not read the variables that
 * Pulumi's provider reads. The code is inline and uses no package, because the kubeconfig must work on any worker.
 * A change to this text changes every GKE kubeconfig, and so updates every tenant's provider.
 */
const credentialPlugin = `const { env } = process;
const scope = ["cloud-platform", "userinfo.email"].map((name) => "https://www.googleapis.com/auth/" + name);
async function post(url, init) {
  const response = await fetch(url, { method: "POST", signal: AbortSignal.timeout(30000), ...init });
  if (!response.ok) throw new Error(url + " answered " + response.status + ": " + (await response.text()));
  return response.json();
}
function readKey() {
  const given = (env.GOOGLE_CREDENTIALS || env.GOOGLE_APPLICATION_CREDENTIALS || "{}").trim();
  try {
    return JSON.parse(given.startsWith("{") ? given : require("node:fs").readFileSync(given, "utf8"));
  } catch {
    throw new Error("the Google credentials are neither JSON nor the path of a JSON file");
  }
}
async function ownToken() {
  if (env.GOOGLE_OAUTH_ACCESS_TOKEN) return env.GOOGLE_OAUTH_ACCESS_TOKEN;
  const key = readKey();
  if (key.type !== "service_account") {
    const plugin = require("node:child_process").spawnSync("gke-gcloud-auth-plugin", ["--use_application_default_credentials"]);
    if (plugin.status === 0) return JSON.parse(plugin.stdout).status.token;
    if (!plugin.error) throw new Error(String(plugin.stderr));
    throw new Error("no service account key or access token. Name a gcp profile, or install gke-gcloud-auth-plugin");
  }
  const aud = key.token_uri || "https://oauth2.googleapis.com/token";
  const iat = Math.floor(Date.now() / 1000) - 10;
  const parts = [{ alg: "RS256", typ: "JWT", kid: key.private_key_id }, { iss: key.client_email, scope: scope.join(" "), aud, iat, exp: iat + 3600 }];
  const claim = parts.map((part) => Buffer.from(JSON.stringify(part)).toString("base64url")).join(".");
  const assertion = claim + "." + require("node:crypto").sign("sha256", Buffer.from(claim), key.private_key).toString("base64url");
  const body = new URLSearchParams({ grant_type: "urn:ietf:params:oauth:grant-type:jwt-bearer", assertion });
  return (await post(aud, { body })).access_token;
}
async function token() {
  const own = await ownToken();
  const other = env.GOOGLE_IMPERSONATE_SERVICE_ACCOUNT;
  if (!other) return own;
  const url = "https://iamcredentials.googleapis.com/v1/projects/-/serviceAccounts/" + other + ":generateAccessToken";
  const headers = { authorization: "Bearer " + own, "content-type": "application/json" };
  return (await post(url, { headers, body: JSON.stringify({ scope }) })).accessToken;
}
token().then(
  (token) => {
    const status = { token, expirationTimestamp: new Date(Date.now() + 1800000).toISOString() };
    console.log(JSON.stringify({ apiVersion: "client.authentication.k8s.io/v1", kind: "ExecCredential", status }));
  },
  (error) => {
    console.error("Cannot sign in to GKE: " + error.message);
    process.exitCode = 1;
  },
);
`;

/** A kubeconfig with no credential in it: whoever uses it signs in with their own. `authority` is the CA, in base64. */
export function gkeKubeconfig(cluster: { name: string; endpoint: string; authority: string }): string {
  const { name, endpoint, authority } = cluster;
  const exec = {
    apiVersion: "client.authentication.k8s.io/v1",
    command: "node",
    args: ["--input-type=commonjs", "-e", credentialPlugin],
    interactiveMode: "Never",
  };
  const config = {
    apiVersion: "v1",
    kind: "Config",
    "current-context": name,
    clusters: [{ name, cluster: { server: `https://${endpoint}`, "certificate-authority-data": authority } }],
    contexts: [{ name, context: { cluster: name, user: name } }],
    users: [{ name, user: { exec } }],
  };
  // Kubernetes reads YAML 1.1, in which a cluster named "on" needs quotes.
  return stringify(config, { lineWidth: 0, version: "1.1" });
}
