// A real tenant's project in a git repository, which Stackyard and plain `pulumi` both deploy to a real API server.
import { pickBy } from "es-toolkit";
import { execa } from "execa";
import { cpSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { DeploymentRequest } from "../client/sdk/index.js";
import { Repository } from "../test/support/git.js";
import { startCluster } from "../test/support/kubernetes.js";
import { nodeHostFolder, npmVariables } from "../test/support/node.js";
import { pythonTools } from "../test/support/python.js";
import { fullPulumi } from "../test/support/tools.js";
import { tempDir, type Yard } from "../test/support/yard.js";
import { timed } from "./figures.js";
import { succeed, withYard } from "./service.js";

export interface Tenants {
  yard: Yard;
  /** Each makes the stack if it is new. */
  ours(stack: string, release: string, more?: Partial<DeploymentRequest>): Promise<void>;
  plain(stack: string, release: string, command?: string[]): Promise<unknown>;
  /** The request that `ours` sends. */
  request: (release: string) => DeploymentRequest;
  /** Commits a change to one object, and pulls it into plain `pulumi`'s clone. */
  commit: (code: string) => void;
  /** How long plain `pulumi`'s packages took to install. */
  installMs: number;
}

export interface TenantProject {
  language: "typescript" | "python";
  /** Changes the repository before its first commit. Gives the project's folder in it, if that is no longer its top. */
  reshape?(repo: string): Promise<string | undefined>;
}

const PASSWORD = "the-tenant's-password";
/** Neither contender may download a provider, or look for a cloud's metadata server. */
const offline = { PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION: "true", AWS_EC2_METADATA_DISABLED: "true" };

export async function withTenants(project: TenantProject, work: (tenants: Tenants) => Promise<void>): Promise<void> {
  const { language } = project;
  const dir = tempDir();
  const repo = new Repository(join(dir, "repo"));
  cpSync(join(import.meta.dirname, "projects", language), repo.dir, { recursive: true });
  const folder = (await project.reshape?.(repo.dir)) ?? "";
  repo.commit({});
  const clone = join(dir, "clone");
  repo.git("clone", "--quiet", ".", clone);

  const python = await pythonTools();
  const pipVariables = pickBy(process.env, (_value, name) => /^PIP_(?!FIND_LINKS)/.test(String(name)));
  const makeVenv = `"$0" -m venv venv && venv/bin/pip install -r requirements.txt`;
  const installMs = await timed(() =>
    language === "typescript"
      ? execa("npm", ["ci"], { cwd: clone, env: npmVariables })
      : execa("sh", ["-c", makeVenv, python.python], { cwd: clone }),
  );

  const cluster = await startCluster();
  const { path } = await fullPulumi();
  const settings = {
    engine: null,
    sources: [{ name: "tenant", git: repo.dir }],
    profiles: { cluster: { provider: "kubernetes", kubeconfig: { file: cluster.kubeconfigPath } } },
  };
  const options = {
    programs: [],
    fileBackend: false,
    settings,
    path: [...path, ...python.path, nodeHostFolder],
    env: { ...npmVariables, ...pipVariables, ...offline } as Record<string, string>,
  };

  const main = join(folder, language === "typescript" ? "index.ts" : "__main__.py");
  const first = readFileSync(join(repo.dir, main), "utf8");
  const commit = (code: string): void => {
    repo.commit({ [main]: first.replace('"first"', `"${code}"`) });
    repo.git("-C", clone, "pull", "--quiet");
  };
  try {
    await withYard((yard) => {
      const ours: Tenants["ours"] = (stack, release, more) =>
        succeed(yard, `tenant/${stack}`, { ...request(release), ...more });
      const plain = plainUp(yard, join(clone, folder), cluster.kubeconfigPath);
      return work({ yard, ours, plain, request, commit, installMs });
    }, options);
  } finally {
    await cluster.stop();
    rmSync(dir, { recursive: true });
  }
}

function request(release: string): DeploymentRequest {
  const config = { release, password: { value: PASSWORD, secret: true } };
  return { operation: "up", program: "tenant", profiles: ["cluster"], config };
}

/** By default one `pulumi up --refresh --skip-preview` on `file://`, with a passphrase. Its caches stay warm between calls. */
function plainUp(yard: Yard, clone: string, kubeconfig: string): Tenants["plain"] {
  const state = join(yard.dir, "plain-state");
  mkdirSync(state);
  const env = {
    PULUMI_BACKEND_URL: `file://${state}`,
    KUBECONFIG: kubeconfig,
    TMPDIR: yard.dir,
    PULUMI_DISABLE_REGISTRY_RESOLVE: "true",
  };
  const headers = new Map<string, string>();
  return async (stack, release, command = ["up", "--yes", "--skip-preview", "--refresh"]) => {
    const pulumi = (...args: string[]): Promise<string> => yard.pulumi([...args, "--stack", stack], clone, env);
    const file = join(clone, `Pulumi.${stack}.yaml`);
    if (!headers.has(stack)) {
      await pulumi("stack", "init");
      await pulumi("config", "set", "--secret", "password", PASSWORD);
      headers.set(stack, readFileSync(file, "utf8"));
    }
    writeFileSync(file, `${headers.get(stack)}  tenant:release: "${release}"\n`);
    return pulumi(...command);
  };
}
