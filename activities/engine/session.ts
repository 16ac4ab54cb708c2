import { StackyardError } from "../../model/errors.js";
import type { StateFacts } from "../../model/run.js";
import { backendIdentity } from "../../model/settings.js";
import { emptySpec, sensitiveValues, type Options, type Spec } from "../../model/spec.js";
import type { Project } from "../../programs/registry/project.js";
import { fromJson, type DeploymentRow, type StackRow } from "../../store/tables.js";
import type { Context } from "../context.js";
import { resolveProfiles } from "../profiles/index.js";
import { runEnvironment } from "./environment.js";
import { withShell, type Shell } from "./pulumi.js";
import type { Layout } from "./workspace.js";

/** All that a Pulumi command on one stack needs, put together on the worker that is about to run it. */
export interface Session {
  context: Context;
  stack: StackRow;
  /** As the CLI knows it: `<organization>/<project>/<stack>`. */
  stackName: string;
  spec: Spec;
  options: Options;
  facts: StateFacts | null;
  /** The user's own project, if that is what the stack runs. */
  project: Project | undefined;
  /** For commands that need no program. */
  layout: Layout;
  profiles: { env: Record<string, string>; files: Record<string, string> };
  profileConfig: Record<string, string>;
  sensitive: string[];
  shell<T>(work: (shell: Shell) => Promise<T>, files?: Record<string, string>): Promise<T>;
}

/** Without a deployment, it works with what the stack remembers. */
export async function openSession(context: Context, stack: StackRow, row?: DeploymentRow): Promise<Session> {
  const { settings, store, backendUrl, pulumi, workRoot, pluginsDir } = context;
  requireSameBackend(stack, backendUrl, settings.organization);
  const remembered = store.keys.open<Spec>(stack.spec, stack.id) ?? emptySpec;
  const spec = store.keys.open<Spec>(row?.spec ?? null, stack.id) ?? remembered;
  const base = runEnvironment(settings, backendUrl, pulumi.path);
  const profiles = await resolveProfiles(spec.profiles, settings.profiles, settings);
  const entry = spec.program === null ? undefined : await context.registry.find(spec.program).catch(() => undefined);
  const project = entry?.kind === "project" ? entry.project : undefined;
  if (project?.backendUrl && backendIdentity(project.backendUrl) !== backendIdentity(backendUrl)) {
    const [theirs, ours] = [project.backendUrl, backendUrl].map(backendIdentity);
    throw new StackyardError(
      "backend_mismatch",
      `The project's Pulumi.yaml keeps its state in ${theirs}, and this service uses ${ours}.`,
    );
  }

  const files = Object.fromEntries(Object.entries(profiles.files).map(([path, text]) => [`../../${path}`, text]));
  const layout: Layout = {
    pluginsDir,
    env: { ...base.env, ...profiles.env },
    files: { ...base.files, ...files, "Pulumi.yaml": JSON.stringify({ name: stack.project, runtime: "nodejs" }) },
  };
  // Errors and diffs can quote the values that this deployment replaces, too.
  const sensitive = [
    ...sensitiveValues(spec),
    ...sensitiveValues(remembered),
    ...base.sensitive,
    ...profiles.sensitive,
  ];
  return {
    ...{ context, stack, spec, project, layout, profiles, sensitive },
    stackName: `${settings.organization}/${stack.id}`,
    options: fromJson<Options>(row?.options ?? "{}"),
    facts: fromJson(stack.facts),
    profileConfig: profiles.config,
    shell: (work, more = {}) =>
      withShell({ pulumi, workRoot, sensitive, layout: { ...layout, files: { ...layout.files, ...more } } }, work),
  };
}

function requireSameBackend(stack: StackRow, backendUrl: string, organization: string): void {
  const [recorded, set] = [
    `${stack.backend} (${stack.organization})`,
    `${backendIdentity(backendUrl)} (${organization})`,
  ];
  if (stack.program === null || recorded === set) return;
  const risk = "Deploying there would make every resource again";
  throw new StackyardError(
    "backend_mismatch",
    `The state of ${stack.id} is in ${recorded}, and this worker is set to ${set}. ${risk}.`,
  );
}
