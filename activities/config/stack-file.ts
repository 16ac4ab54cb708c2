// Config reaches the engine in the stack's file, at its usual name. `--config-file` is not used, since it would hide
// the config of a stack that keeps it in Pulumi ESC.
import { StackyardError } from "../../model/errors.js";
import { canonical } from "../../model/json.js";
import type { SecretsHeader } from "../../model/runs/run.js";
import { secretsInConfig } from "../../model/stacks/config.js";
import { isPulumiCloud } from "../../model/state/backend.js";
import { readOwnStackFile, type OwnStackFile } from "../../programs/project.js";
import { saveSecureConfig } from "../../service/state/readings.js";
import { passphraseCipher } from "../../state/secrets/ciphers.js";
import { ensureStackKey } from "../../state/secrets/stack-keys.js";
import { ORIGINAL_TAGS_KEY } from "../../state/tags.js";
import type { Session } from "../session/session.js";
import { withStackShell } from "../session/shell.js";
import { namesNoProvider, usesPassphrase } from "../state/stored.js";
import { encrypt, type Encrypted } from "./encrypt.js";
import { fillTemplate, makeTemplate, templateId, withHeader, type Template } from "./template.js";
import {
  assignmentsOf,
  encryptWhatYamlHarms,
  literal,
  replaceSecrets,
  withAcceptedTags,
  type Assignment,
} from "./values.js";

/** Results that take CLI processes to make. They are saved with the stack, so that the next run can reuse them. */
interface SavedConfig {
  header: SecretsHeader;
  /** Only the values are used. The keys are indexes. */
  entries: Record<string, { plain: string; secure: string }>;
  template?: Template;
}

/** The name of the stack file for a module, or for a command without a program. JSON keeps every text unchanged. */
export const inlineStackFile = (stack: string): string => `Pulumi.${stack}.json`;

/** The text of the stack's file for an engine run. Undefined if the project's own file needs no change. */
export async function stackFile(session: Session): Promise<string | undefined> {
  const own = await ownFileOf(session);
  const header = await headerFor(session);
  const earlier = savedConfigOf(session);
  const assignments = assignmentsFor(session, own);
  if (session.stack.facts?.remoteConfig) return refuseToOverride(session, assignments);
  const needsHeader = Object.values(header).some(Boolean) && canonical(header) !== canonical(own?.header);
  if (assignments.length === 0 && !needsHeader) return undefined;

  // A stack's own key has the same header as Pulumi Cloud's provider, so saved ciphertexts could not be told apart
  // after a move. They are cheap to make, and so are not saved.
  const usesOwnKey = session.stored && namesNoProvider(header);
  const encrypted = await encryptSecrets(session, header, assignments, usesOwnKey ? null : earlier);
  const template = await templateFor(session, own, assignments, earlier);
  await remember(session, usesOwnKey ? { header, ciphertexts: new Map() } : encrypted, template, earlier);

  const toCiphertext = (plain: string): { secure: string } => ({ secure: encrypted.ciphertexts.get(plain) ?? "" });
  const sealed = assignments.map((given) => ({ ...given, value: replaceSecrets(given.value, toCiphertext) }));
  if (!template) {
    const config = Object.fromEntries(sealed.map(({ path, value }) => [path.join(), value]));
    return literal({ ...encrypted.header, config });
  }
  const lacking = Object.entries(encrypted.header).filter(([key]) => !own?.header?.[key as keyof SecretsHeader]);
  return fillTemplate({ ...template, text: withHeader(template.text, Object.fromEntries(lacking)) }, sealed);
}

export async function ownFileOf({ userProject, stack }: Session): Promise<OwnStackFile | undefined> {
  return userProject && readOwnStackFile(userProject.project, stack.stack);
}

function savedConfigOf({ context, stack }: Session): SavedConfig | null {
  return context.store.keys.open<SavedConfig>(stack.secure_config, stack.id);
}

/** A stack keeps the secrets provider that it has, whatever the settings say. */
async function chosenHeader(session: Session): Promise<SecretsHeader> {
  const { context, stored, stack } = session;
  const forNewStack: SecretsHeader = { secretsprovider: context.settings.secretsProvider };
  const own = await ownFileOf(session);
  return own?.header ?? stored?.header ?? stack.facts?.header ?? savedConfigOf(session)?.header ?? forNewStack;
}

/** The state's present header counts too, since an update that changes the provider must decrypt the old secrets. */
export async function needsPassphrase(session: Session): Promise<boolean> {
  const header = await chosenHeader(session);
  return Boolean(session.stored?.header?.encryptionsalt) || (usesPassphrase(header) && !namesNoProvider(header));
}

/** For a state in the store, this makes the stack's key or its passphrase's salt, if it has none yet. */
export async function headerFor(session: Session): Promise<SecretsHeader> {
  const { stored, stack } = session;
  const header = await chosenHeader(session);
  if (!stored || !usesPassphrase(header) || header.encryptionsalt) return header;
  if (namesNoProvider(header)) {
    if (!stored.access.standIn) stored.access.stackKey = await ensureStackKey(stored.states, stack.id);
    return header;
  }

  // Over HTTP, the CLI would take a stack file without a salt to mean that the server encrypts.
  const encryptionsalt = stored.header?.encryptionsalt ?? savedConfigOf(session)?.header.encryptionsalt;
  if (encryptionsalt) return { ...header, encryptionsalt };
  const salted = { ...header, ...(await passphraseCipher(session.passphrase)).header };
  await keep(session, { header: salted, entries: {} });
  return salted;
}

function assignmentsFor(session: Session, own: OwnStackFile | undefined): Assignment[] {
  const { spec, stack, profiles } = session;
  const project = session.userProject?.project;
  const assignments = assignmentsOf({
    spec,
    project: stack.project,
    inputsAreConfig: project !== undefined,
    defaults: profiles.config,
    own: own?.config ?? {},
  });
  const isYaml = project !== undefined && project.extension !== ".json";
  const safe = isYaml ? assignments.map((one) => ({ ...one, value: encryptWhatYamlHarms(one.value) })) : assignments;
  return session.stored ? withAcceptedTags(safe, own?.config ?? {}, project) : safe;
}

export async function replacesTags(session: Session): Promise<boolean> {
  return assignmentsFor(session, await ownFileOf(session)).some(({ path }) => path[0] === ORIGINAL_TAGS_KEY);
}

/** Pulumi ignores the stack file of a stack whose config is in ESC, so values from a request would be lost. */
function refuseToOverride({ stack }: Session, assignments: Assignment[]): undefined {
  if (assignments.length === 0) return undefined;
  const keys = [...new Set(assignments.map(({ path }) => path[0]))].join(", ");
  throw new StackyardError(
    "invalid_request",
    `${stack.id} keeps its config in Pulumi ESC, so Pulumi would ignore ${keys}. Set them in its environment.`,
  );
}

async function encryptSecrets(
  session: Session,
  header: SecretsHeader,
  assignments: Assignment[],
  earlier: SavedConfig | null,
): Promise<Encrypted> {
  const usable = earlier && canonical(earlier.header) === canonical(header) ? Object.values(earlier.entries) : [];
  const known = new Map(usable.map(({ plain, secure }) => [plain, secure]));
  const texts = [...new Set(assignments.flatMap(({ value }) => secretsInConfig(value)))];
  const missing = texts.filter((text) => !known.has(text));
  const made = missing.length > 0 ? await encrypt(session, header, missing) : undefined;
  const ciphertexts = new Map(texts.map((text) => [text, known.get(text) ?? made?.ciphertexts.get(text) ?? ""]));
  return { header: made?.header ?? header, ciphertexts };
}

async function templateFor(
  session: Session,
  own: OwnStackFile | undefined,
  assignments: Assignment[],
  earlier: SavedConfig | null,
): Promise<Template | undefined> {
  if (!own || !session.userProject) return undefined;
  if (earlier?.template?.id === templateId(own, assignments)) return earlier.template;
  return makeTemplate(session, session.userProject.project, own, assignments);
}

async function remember(
  session: Session,
  { header, ciphertexts }: Encrypted,
  template: Template | undefined,
  earlier: SavedConfig | null,
): Promise<void> {
  if (ciphertexts.size === 0 && !template) return;
  const entries = Object.fromEntries([...ciphertexts].map(([plain, secure], index) => [index, { plain, secure }]));
  const saved: SavedConfig = { header, entries, template };
  if (canonical(saved) !== canonical(earlier)) await keep(session, saved);
}

/** Nothing is saved for a stand-in, since its secrets provider must not become that of the real stack. */
async function keep({ context, stack, stored }: Session, saved: SavedConfig): Promise<void> {
  if (!stored?.access.standIn) await saveSecureConfig(context, stack, saved);
}

/**
 * Whether Pulumi Cloud keeps the stack's config in ESC. No command reports that, but Pulumi then ignores the stack's
 * file, so this puts a probe value in the file and looks for it. Only Pulumi Cloud has ESC.
 */
export async function hasRemoteConfig(session: Session, header: SecretsHeader | null): Promise<boolean> {
  if (!isPulumiCloud(session.backend.url)) return false;
  const probe = { ...header, config: { "stackyard:probe": "read" } };
  const files = { [inlineStackFile(session.stack.stack)]: literal(probe) };
  const args = ["config", "--json", "--stack", session.stackName];
  const listing = await withStackShell(session, (shell) => shell.run(args), files);
  return !listing.includes('"stackyard:probe"');
}
