// How a run's CLI reaches the state backend and the secrets provider: always as the worker.
//
// The CLI hands its own environment on to the providers, so a profile's variables are the CLI's too. Where the two can
// be kept apart, they are. The variables that both would read are reserved, and a profile that changes one is refused.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { STORE_BACKEND } from "../../../model/state/backend.js";
import { azureFolder, pulumiFolder } from "../logins.js";
import { reachAws } from "./aws.js";
import { BACKEND, isShared, passVariables, removeVariables, reserve, SECRETS_PROVIDER, type Draft } from "./draft.js";
import { reachGoogle } from "./google.js";

/** These change where or how the CLI keeps any stack's state and secrets. */
const cliVariables =
  /^PULUMI_(OPTION_|DIY_BACKEND_|SELF_MANAGED_STATE_|SKIP_CHECKPOINTS$|CLOUD_SECRET_OVERRIDE$|STACK$)/;

const sovereignAuthorities = new Map<string | undefined, string>([
  ["usgovernment", "https://login.microsoftonline.us/"],
  ["china", "https://login.chinacloudapi.cn/"],
]);

export function addStateAccess(draft: Draft): void {
  reserve(draft, cliVariables, BACKEND);
  reachFolder(draft);
  reachAws(draft);
  reachGoogle(draft);
  reachAzure(draft);
  reachVault(draft);
  reachPostgres(draft);
  reachPulumiCloud(draft);
  reachStore(draft);
}

/**
 * A file backend replaces a checkpoint by renaming, but rewrites the `.attrs` file beside it in place. A kill in that
 * instant would leave the stack unreadable. Pulumi needs nothing from those files, so none is written.
 */
function reachFolder({ backend }: Draft): void {
  if (backend.scheme === "file" && !backend.options.has("metadata")) backend.options.set("metadata", "skip");
}

/** The CLI reads `AZURE_*`, and the providers read `ARM_*`. */
function reachAzure(draft: Draft): void {
  const usesStorage = draft.backend.scheme === "azblob";
  if (!usesStorage && draft.secretsProvider.scheme !== "azurekeyvault") {
    // With a token, `azure-native` finds a sovereign cloud's sign-in only through this variable, as Azure's SDKs do.
    const authority = sovereignAuthorities.get(draft.profileEnv.ARM_ENVIRONMENT);
    if (authority) draft.env.AZURE_AUTHORITY_HOST ??= authority;
    return;
  }
  passVariables(draft, /^AZURE_/);
  draft.env.AZURE_CONFIG_DIR = azureFolder(draft.worker);
  reserve(draft, /^AZURE_/, usesStorage ? BACKEND : SECRETS_PROVIDER);
}

/** The CLI prefers the two `VAULT_SERVER_*` variables, which Vault's provider does not read. */
function reachVault(draft: Draft): void {
  if (draft.secretsProvider.scheme !== "hashivault") return;
  passVariables(draft, /^VAULT_/);
  reserve(draft, /^VAULT_(?!ADDR$|TOKEN$)/, SECRETS_PROVIDER);
  const preferredNames = { VAULT_ADDR: "VAULT_SERVER_URL", VAULT_TOKEN: "VAULT_SERVER_TOKEN" };
  for (const [name, preferred] of Object.entries(preferredNames)) {
    const value = draft.worker[preferred] || draft.worker[name];
    if (!value) reserve(draft, new RegExp(`^${name}$`), SECRETS_PROVIDER);
    else if (!isShared(draft, name)) draft.env[preferred] = value;
  }
}

/** The URL takes priority over variables, so a profile may set the variables for the parts that the URL has. */
function reachPostgres(draft: Draft): void {
  if (draft.backend.scheme !== "postgres") return;
  passVariables(draft, /^PG[A-Z]+$/);
  const url = URL.parse(draft.backend.base);
  const parts = {
    PGHOST: url?.hostname,
    PGPORT: url?.port,
    PGUSER: url?.username,
    PGPASSWORD: url?.password,
    PGDATABASE: url?.pathname.slice(1),
    PGSSLMODE: draft.backend.options.get("sslmode"),
  };
  const inUrl = Object.entries(parts).flatMap(([name, value]) => (value ? name : []));
  const variables = new RegExp(`^(?!(${inUrl.join("|")})$)PG[A-Z]+$`);
  reserve(draft, variables, BACKEND, "Put the backend's own value in its URL");
}

/** Without a token in the environment, the CLI uses the worker's `pulumi login`. */
function reachPulumiCloud(draft: Draft): void {
  if (!["http", "https"].includes(draft.backend.scheme)) return;
  const folder = pulumiFolder(draft.worker);
  const hasLogin = existsSync(join(folder, "credentials.json"));
  if (hasLogin && !draft.worker.PULUMI_ACCESS_TOKEN) draft.env.PULUMI_CREDENTIALS_PATH = folder;
  reserve(draft, /^PULUMI_(ACCESS_TOKEN|API|CREDENTIALS_PATH)$/, BACKEND);
}

/** The worker's Pulumi login is kept from the run, since the CLI would save its login to the runner there. */
function reachStore(draft: Draft): void {
  if (draft.backend.base !== STORE_BACKEND) return;
  const login = /^PULUMI_(ACCESS_TOKEN|API|CREDENTIALS_PATH)$/;
  removeVariables(draft, login);
  reserve(draft, login, BACKEND, "Give a provider its token as config");
  reserve(draft, /^PULUMI_(DISABLE_JOURNALING$|JOURNALING_)/, BACKEND);
}
