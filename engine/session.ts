import { backendIdentity } from "../model/backend.js";
import { StackyardError } from "../model/errors.js";
import { purposeOf, type Renewal } from "../model/federation.js";
import type { EngineStep } from "../model/plan.js";
import type { StateFacts } from "../model/run.js";
import { sensitiveValues, type Options, type Spec } from "../model/spec.js";
import type { Project } from "../programs/registry/project.js";
import { rememberedSpec } from "../service/deployments/queue.js";
import { signRunTokens } from "../service/issuer/sign.js";
import { openProjectIfUsable, type OpenProject } from "../service/versions/open.js";
import { fromJson, type DeploymentRow, type StackRow } from "../store/tables.js";
import type { Context } from "./context.js";
import { runEnvironment, type Environment } from "./environment.js";
import { resolveProfiles, type ResolvedProfiles } from "./profiles/index.js";
import { withShell, type Shell } from "./pulumi.js";
import { waitForRoom } from "./room.js";
import { cachesOf, runSandbox, showingVersion } from "./sandbox.js";
import { toolchainsOf } from "./toolchains.js";
import type { Layout } from "./workspace.js";

/** All that a Pulumi command on one stack needs, put together on the worker that is about to run it. */
export interface Session {
  context: Context;
  stack: StackRow;
  deploymentId: string | undefined;
  /** As the CLI knows it: `<organization>/<project>/<stack>`. */
  stackName: string;
  spec: Spec;
  options: Options;
  facts: StateFacts | null;
  /** The user's own project, if that is what the stack runs. */
  userProject: OpenProject | undefined;
  /** For commands that need no program. */
  layout: Layout;
  profiles: Pick<ResolvedProfiles, "env" | "files" | "homeLinks">;
  profileConfig: Record<string, string>;
  sensitive: string[];
  /** The secrets that the stack's state held when it was last read. They are masked only in logs and errors. */
  stateSecrets: string[];
  /** Tokens for the profiles that have `oidc`, from now on and for this long. */
  signTokens(durationMs: number): Promise<Renewal[]>;
  shell<T>(work: (shell: Shell) => Promise<T>, files?: Record<string, string>): Promise<T>;
}

/** Without a deployment, it works with what the stack remembers. `step` decides what its tokens for clouds may do. */
export async function openSession(
  context: Context,
  stack: StackRow,
  row?: DeploymentRow,
  step?: EngineStep,
): Promise<Session> {
  const { settings, store, backendUrl, pulumi, workRoot } = context;
  await waitForRoom(context, row?.id);
  requireSameBackend(stack, backendUrl, context.organization);
  const remembered = rememberedSpec(store, stack);
  const spec = store.keys.open<Spec>(row?.spec ?? null, stack.id) ?? remembered;

  const code = { program: spec.program ?? undefined, version: spec.version };
  const subject = { ...purposeOf(step), project: stack.project, stack: stack.stack, deployment: row?.id, ...code };
  const profiles = await resolveProfiles(spec.profiles, settings.profiles, settings, subject.access);
  const signTokens = (durationMs: number): Promise<Renewal[]> =>
    signRunTokens(context, profiles.tokens, subject, durationMs);
  for (const { path, token } of await signTokens(0)) {
    profiles.files[path] = token;
    profiles.sensitive.push(token);
  }

  const environment = runEnvironment(settings, backendUrl, pulumi.path, profiles);
  const userProject = await openProjectIfUsable(context, spec);
  if (userProject) requireProjectBackend(userProject.project, backendUrl);
  const layout = showingVersion(layoutOf(context, stack, spec, environment, profiles), userProject?.files);
  // Errors and diffs can quote the values that this deployment replaces, too.
  const sensitive = [...sensitiveValues(spec), ...sensitiveValues(remembered), ...environment.sensitive];
  return {
    context,
    stack,
    deploymentId: row?.id,
    spec,
    userProject,
    layout,
    profiles,
    sensitive,
    stackName: `${context.organization}/${stack.id}`,
    options: fromJson<Options>(row?.options ?? "{}"),
    stateSecrets: store.keys.open<string[]>(stack.state_secrets, stack.id) ?? [],
    facts: fromJson(stack.facts),
    profileConfig: profiles.config,
    signTokens,
    shell: (work, more = {}) => {
      const options = { pulumi, workRoot, sensitive, layout: { ...layout, files: { ...layout.files, ...more } } };
      return inTurn(context, () => withShell(options, work));
    },
  };
}

function layoutOf(
  context: Context,
  stack: StackRow,
  spec: Spec,
  environment: Environment,
  profiles: ResolvedProfiles,
): Layout {
  const base = context.library.sandbox;
  const caches = base && cachesOf(context, spec.version);
  const toolchains = toolchainsOf(context.settings, caches);
  return {
    pluginsDir: context.pluginsDir,
    env: { ...toolchains.env, ...environment.env },
    homeLinks: { ...toolchains.homeLinks, ...environment.homeLinks },
    files: { ...environment.files, "Pulumi.json": JSON.stringify({ name: stack.project, runtime: "nodejs" }) },
    sandbox: base && caches ? runSandbox(context, base, { environment, toolchains, caches, profiles }) : undefined,
  };
}

/** Without this, a thousand deployments that start together would each read their state at once. */
async function inTurn<T>({ shortCommands }: Context, command: () => Promise<T>): Promise<T> {
  await shortCommands.acquire();
  try {
    return await command();
  } finally {
    shortCommands.release();
  }
}

function requireProjectBackend(project: Project, backendUrl: string): void {
  const ours = backendIdentity(backendUrl);
  const theirs = backendIdentity(project.backendUrl || backendUrl);
  if (theirs === ours) return;
  const message = `The project's Pulumi.yaml keeps its state in ${theirs}, and this service uses ${ours}.`;
  throw new StackyardError("backend_mismatch", message);
}

function requireSameBackend(stack: StackRow, backendUrl: string, organization: string): void {
  const recorded = `${stack.backend} (${stack.organization})`;
  const set = `${backendIdentity(backendUrl)} (${organization})`;
  if (stack.program === null || recorded === set) return;
  const risk = "Deploying there would make every resource again";
  throw new StackyardError(
    "backend_mismatch",
    `The state of ${stack.id} is in ${recorded}, and this worker is set to ${set}. ${risk}.`,
  );
}
