// A real tenant's project in a git repository, which Stackyard and plain `pulumi` both deploy to a real API server.
import { pickBy } from "es-toolkit";
import { execa } from "execa";
import { cpSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { Repository } from "../test/support/git.js";
import { startCluster } from "../test/support/kubernetes.js";
import { nodeHostFolder, npmVariables } from "../test/support/node.js";
import { pythonTools } from "../test/support/python.js";
import { fullPulumi } from "../test/support/tools.js";
import { tempDir, type Yard } from "../test/support/yard.js";
import { succeed, withYard } from "./service.js";

export interface Tenants {
  yard: Yard;
  /** Each makes the stack if it is new. */
  ours(stack: string, release: string, refresh?: "combined"): Promise<void>;
  plain(stack: string, release: string): Promise<unknown>;
  /** Commits a change to one object, and pulls it into plain `pulumi`'s clone. */
  commit(code: string): void;
}

const PASSWORD = "the-tenant's-password";

export async function withTenants(
  language: "typescript" | "python",
  work: (tenants: Tenants) => Promise<void>,
): Promise<void> {
  const dir = tempDir();
  const repo = new Repository(join(dir, "repo"));
  cpSync(join(import.meta.dirname, "projects", language), repo.dir, { recursive: true });
  repo.commit({});
  const clone = join(dir, "clone");
  repo.git("clone", "--quiet", ".", clone);

  const python = await pythonTools();
  const pipVariables = pickBy(process.env, (_value, name) => /^PIP_(?!FIND_LINKS)/.test(String(name)));
  if (language === "typescript") await execa("npm", ["ci"], { cwd: clone, env: npmVariables });
  else
    await execa("sh", ["-c", `"$0" -m venv venv && venv/bin/pip install -r requirements.txt`, python.python], {
      cwd: clone,
    });

  const cluster = await startCluster();
  const { path } = await fullPulumi();
  const settings = {
    sweepSeconds: null,
    engine: null,
    sources: [{ name: "tenant", git: repo.dir }],
    profiles: { cluster: { provider: "kubernetes", kubeconfig: { file: cluster.kubeconfigPath } } },
  };
  const options = {
    programs: [],
    fileBackend: false,
    settings,
    path: [...path, ...python.path, nodeHostFolder],
    env: { ...npmVariables, ...pipVariables } as Record<string, string>,
  };

  const main = join(repo.dir, language === "typescript" ? "index.ts" : "__main__.py");
  const first = readFileSync(main, "utf8");
  const commit = (code: string): void => {
    repo.commit({ [basename(main)]: first.replace('"first"', `"${code}"`) });
    repo.git("-C", clone, "pull", "--quiet");
  };
  try {
    await withYard((yard) => {
      const ours: Tenants["ours"] = (stack, release, refresh) => {
        const config = { release, password: { value: PASSWORD, secret: true } };
        return succeed(yard, `tenant/${stack}`, {
          operation: "up",
          program: "tenant",
          profiles: ["cluster"],
          config,
          refresh,
        });
      };
      return work({ yard, ours, plain: plainUp(yard, clone, cluster.kubeconfigPath), commit });
    }, options);
  } finally {
    await cluster.stop();
    rmSync(dir, { recursive: true });
  }
}

/** One `pulumi up --refresh --skip-preview` on `file://`, with a passphrase. Its caches stay warm between calls. */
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
  return async (stack, release) => {
    const pulumi = (...args: string[]): Promise<string> => yard.pulumi([...args, "--stack", stack], clone, env);
    const file = join(clone, `Pulumi.${stack}.yaml`);
    if (!headers.has(stack)) {
      await pulumi("stack", "init");
      await pulumi("config", "set", "--secret", "password", PASSWORD);
      headers.set(stack, readFileSync(file, "utf8"));
    }
    writeFileSync(file, `${headers.get(stack)}  tenant:release: "${release}"\n`);
    return pulumi("up", "--yes", "--skip-preview", "--refresh");
  };
}
