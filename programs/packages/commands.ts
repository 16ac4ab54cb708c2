// The commands that install a lockfile's packages, and the environment that they get.
import { execa } from "execa";
import { join } from "node:path";
import { withoutUrlCredentials } from "../../model/code-sources.js";
import { StackyardError } from "../../model/errors.js";
import { Masker } from "../../model/mask.js";
import { printable } from "../../model/printable.js";
import type { Settings } from "../../model/settings.js";
import { asText } from "../files/listing.js";
import { removeFolder } from "../files/remove-folder.js";
import { pickSystemVariables } from "../files/system-variables.js";
import { commandIn, type Sandbox } from "../sandbox/sandbox.js";
import type { InstallPlan } from "./plan.js";
import { installSandbox } from "./sandbox.js";

const TIMEOUT_MINUTES: number = 30;
const OUTPUT_SHOWN: number = 3000;

/**
 * An install runs packages' own scripts. Besides the system's variables it gets only those of package managers and
 * version managers, and so never the store's key, a token, the passphrase or a cloud's credentials.
 */
const managersVariables: RegExp =
  /^((npm_config|NPM_CONFIG|PNPM|COREPACK|PIP|UV|POETRY|PYENV|NODENV|NVM|FNM|VOLTA|ASDF|MISE)_\w+|NPM_TOKEN|NODE_AUTH_TOKEN)$/;

/** Unlike `python -m compileall`, this passes over a file that does not compile, as pip and uv do. */
const COMPILE_PACKAGES: string = "import compileall, sys; compileall.compile_dir(sys.prefix, quiet=2)";

/** A run keeps no bytecode, so Python's packages are compiled here, or else by every run anew. pip does so unasked. */
function commandsOf({ manager }: InstallPlan, venv: string): string[][] {
  const makeVenv = ["python3", "-m", "venv", venv];
  const python = join(venv, "bin", "python");
  switch (manager) {
    case "npm":
      return [["npm", "ci", "--no-audit", "--no-fund"]];
    case "exact":
      return [["npm", "install", "--ignore-scripts", "--no-audit", "--no-fund"]];
    case "pnpm":
      return [["pnpm", "install", "--frozen-lockfile"]];
    case "uv":
      return [["uv", "sync", "--frozen", "--compile-bytecode"]];
    case "poetry":
      // Poetry's own `--compile` makes bytecode for the Python that Poetry runs on, which may be another version.
      return [makeVenv, ["poetry", "install", "--no-interaction", "--no-ansi"], [python, "-I", "-c", COMPILE_PACKAGES]];
    case "pip":
      return [makeVenv, [python, "-m", "pip", "install", "--no-input", "-r", "requirements.txt"]];
  }
}

/** `root` holds a copy of the version's files, which the commands may change. */
export async function runInstall(
  plan: InstallPlan,
  root: string,
  settings: Settings,
  signal: AbortSignal,
  sandbox?: Sandbox,
): Promise<void> {
  const env = pickSystemVariables(settings.env, managersVariables);
  if (!sandbox) return runCommands(plan, root, env, signal);
  const scratch = `${root}.scratch`;
  try {
    const apart = installSandbox(sandbox, env, root, scratch);
    await runCommands(plan, root, apart.env, signal, apart.sandbox);
  } finally {
    await removeFolder(scratch);
  }
}

async function runCommands(
  plan: InstallPlan,
  root: string,
  env: Record<string, string>,
  signal: AbortSignal,
  sandbox?: Sandbox,
): Promise<void> {
  const venv = root + asText(plan.venv ?? "");
  const cwd = root + asText(plan.folder);
  if (plan.venv) Object.assign(env, { VIRTUAL_ENV: venv, UV_PROJECT_ENVIRONMENT: venv });

  for (const [command = "", ...args] of commandsOf(plan, venv)) {
    const result = await execa(...commandIn(sandbox, cwd, [command, ...args]), {
      cwd,
      env,
      extendEnv: false,
      stdin: "ignore",
      all: true,
      reject: false,
      timeout: TIMEOUT_MINUTES * 60_000,
      cancelSignal: signal,
    });
    signal.throwIfAborted();
    if (!result.failed) continue;

    const secrets = Object.entries(env).filter(([name]) => /token|password|auth/i.test(name));
    const output = new Masker(secrets.map(([, value]) => value)).text(withoutUrlCredentials(result.all ?? ""));
    let cause = printable(output.replaceAll(root, "").slice(-OUTPUT_SHOWN)).trim();
    if (result.code === "ENOENT") cause = `${command} is not on PATH.`;
    if (result.timedOut) cause = `It took more than ${TIMEOUT_MINUTES} minutes.`;
    const place = asText(plan.folder.slice(1)) || "the top folder";
    throw new StackyardError(
      "install_failed",
      `The packages of ${place} could not be installed with ${plan.manager}. ${cause}`,
    );
  }
}
