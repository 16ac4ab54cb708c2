import { runEnvironment } from "../../engine/credentials/environment.js";
import { passphraseOf, passphraseVariables } from "../../engine/credentials/passphrase.js";
import { resolveProfiles, type ResolvedProfiles } from "../../engine/credentials/profiles/index.js";
import type { Layout } from "../../engine/workspace/workspace.js";
import { purposeOf, type Renewal } from "../../model/credentials/federation.js";
import { writesState } from "../../model/deployments/operations.js";
import type { EngineStep } from "../../model/deployments/plan.js";
import { StackyardError } from "../../model/errors.js";
import { isCommandStep, type CommandStep } from "../../model/runs/run.js";
import { requireProfilesOfPool } from "../../model/stacks/pools.js";
import { sensitiveValues, type Options, type Spec } from "../../model/stacks/spec.js";
import { backendIdentity, STORE_BACKEND } from "../../model/state/backend.js";
import { signRunTokens } from "../../service/credentials/sign.js";
import { rememberedSpec } from "../../service/deployments/queue.js";
import { openProjectIfUsable, type OpenProject } from "../../service/versions/open.js";
import type { DeploymentRow, StackRow } from "../../store/tables.js";
import { needsPassphrase } from "../config/stack-file.js";
import { openStoredState, type StoredState } from "../state/stored.js";
import { backendOf, type Backend } from "./backends.js";
import type { Context } from "./context.js";
import { baseLayout, showingVersion } from "./layout.js";
import { rowsOnceIdle } from "./rows.js";
import { waitForRoom } from "./wait-for-disk.js";

/** Everything that a Pulumi command on one stack needs. It is put together on the worker that runs the command. */
export interface Session {
  context: Context;
  stack: StackRow;
  deploymentId: string | undefined;
  backend: Backend;
  /** Present if the backend is the store. */
  stored: StoredState | undefined;
  /**
   * Set when `stored` is an empty stand-in for a stack of another backend. It is the layout that reaches that backend.
   */
  standsInFor?: Layout;
  /** As the CLI knows it: `<organization>/<project>/<stack>`. */
  stackName: string;
  spec: Spec;
  options: Options;
  /** The user's own project, if that is what the stack runs. */
  userProject: OpenProject | undefined;
  /** The layout for commands that need no program. */
  layout: Layout;
  profiles: ResolvedProfiles;
  /** The worker's passphrase, or a profile's. `layout` has it as a variable only if the stack may need it. */
  passphrase: string | undefined;
  sensitive: string[];
  /** `sensitive` without the tokens that are made for this one run. */
  lastingSecrets: string[];
  /** The secrets that the stack's state held when it was last read. They are masked only in logs and errors. */
  stateSecrets: string[];
  /** Signs tokens for the profiles that have `oidc`, enough to cover the given time from now. */
  signTokens(durationMs: number): Promise<Renewal[]>;
}

/** Without `row`, the session uses the stack's saved spec. `step` decides which rights its cloud tokens get. */
export async function openSession(
  context: Context,
  stack: StackRow,
  row?: DeploymentRow,
  step?: EngineStep | CommandStep,
): Promise<Session> {
  const session = await openSessionOn(await backendOf(context, stack), context, stack, row, step);
  requireProjectBackend(session);
  return session;
}

/** Waits until no engine of the deployment's stack is running, and then opens a session. */
export async function openOnceIdle(context: Context, id: string): Promise<Session> {
  const { row, stack } = await rowsOnceIdle(context, id);
  return openSession(context, stack, row);
}

/**
 * Opens a session to preview a stack that does not exist yet. Pulumi previews only an existing stack, and a preview
 * must write nothing. So the runner serves an empty stand-in, whatever the real backend is.
 */
export async function openStandIn(
  context: Context,
  stack: StackRow,
  row: DeploymentRow,
  step: EngineStep,
): Promise<Session> {
  const real = await openSession(context, stack, row, step);
  const { states, access } = await openStoredState(context, stack.id, real.passphrase);
  const stored = { states, header: null, access: { ...access, standIn: true } };
  const standIn = { ...real, stored, sensitive: [...real.sensitive, access.token] };
  if (real.stored) return standIn;

  // A worker on Pulumi Cloud may have no passphrase. Any text will do, since nothing that it encrypts is kept.
  const passphrase = real.passphrase ?? access.token;
  const layout = { ...real.layout, env: { ...real.layout.env, PULUMI_CONFIG_PASSPHRASE: passphrase } };
  return { ...standIn, layout, passphrase, standsInFor: real.layout };
}

/** Opens a session on the given backend, which need not be the one that has the stack's state. */
export async function openSessionOn(
  backend: Backend,
  context: Context,
  stack: StackRow,
  row?: DeploymentRow,
  step?: EngineStep | CommandStep,
): Promise<Session> {
  const { settings, store, pulumi } = context;
  // The stack may have been moved to another pool since this was asked for.
  if (stack.pool !== settings.worker.pool) {
    const message = `${stack.id} is in the pool "${stack.pool}", and this worker is in "${settings.worker.pool}".`;
    throw new StackyardError("wrong_pool", message);
  }
  await waitForRoom(context, row?.id);
  const remembered = rememberedSpec(store, stack);
  const spec = store.keys.open<Spec>(row?.spec ?? null, stack.id) ?? remembered;

  const code = { program: spec.program ?? undefined, version: spec.version };
  const subject = { ...purposeOf(step), project: stack.project, stack: stack.stack, deployment: row?.id, ...code };
  requireProfilesOfPool(settings, stack.pool, spec.profiles);
  const profiles = await resolveProfiles(spec.profiles, settings.profiles, settings, subject.access);
  const signTokens = (durationMs: number): Promise<Renewal[]> =>
    signRunTokens(context, profiles.tokens, subject, durationMs);
  const tokens = await signTokens(0);
  for (const { path, token } of tokens) profiles.files[path] = token;

  const environment = runEnvironment(settings, backend.url, pulumi.path, profiles);
  const userProject = await openProjectIfUsable(context, spec);
  const onlyReads =
    step !== undefined && (isCommandStep(step) || (row !== undefined && !writesState(row.operation, step)));
  const needs = { project: stack.project, version: spec.version, backend, environment, profiles, onlyReads };
  const layout = showingVersion(baseLayout(context, needs), userProject?.files);
  // Errors and diffs can quote the values that this deployment replaces, too.
  const lastingSecrets = [...sensitiveValues(spec), ...sensitiveValues(remembered), ...environment.sensitive];
  const sensitive = [...lastingSecrets, ...tokens.map(({ token }) => token)];
  const passphrase = await passphraseOf(layout.env, layout.files);
  const stored = backend.url === STORE_BACKEND ? await openStoredState(context, stack.id, passphrase) : undefined;
  if (stored) sensitive.push(stored.access.token);

  const session: Session = {
    passphrase,
    context,
    backend,
    stored,
    stack,
    deploymentId: row?.id,
    spec,
    userProject,
    layout,
    profiles,
    sensitive,
    lastingSecrets,
    stackName: `${backend.organization}/${stack.id}`,
    options: row?.options ?? {},
    stateSecrets: store.keys.open<string[]>(stack.state_secrets, stack.id) ?? [],
    signTokens,
  };
  if (stored && !(await needsPassphrase(session))) {
    const asked = (name: string): boolean => settings.passEnv.includes(name) || name in profiles.env;
    for (const name of passphraseVariables) if (!asked(name)) delete layout.env[name];
  }
  return session;
}

/** A project need not be changed when its state is moved, so it may still name the backend that the state has left. */
function requireProjectBackend({ userProject, backend, stack }: Session): void {
  const ours = backendIdentity(backend.url);
  const theirs = backendIdentity(userProject?.project.backendUrl || backend.url);
  const left = Object.keys(stack.moves?.copies ?? {});
  if (theirs === ours || left.includes(theirs)) return;
  const message = `The project's Pulumi.yaml keeps its state in ${theirs}, and this service uses ${ours}.`;
  throw new StackyardError("backend_mismatch", message);
}
