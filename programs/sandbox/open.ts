// Turns the setting `engine.sandbox` into a sandbox, and proves that it works on this host.
import { execa } from "execa";
import { resolve } from "node:path";
import { StackyardError } from "../../model/errors.js";
import type { Settings } from "../../model/settings.js";
import { ownPathsOf, secretFilesOf } from "../files/own-paths.js";
import { built } from "../installation.js";
import { commandIn, withAccess, type Sandbox } from "./sandbox.js";
import { devices, systemPaths } from "./system.js";

const TRIAL_TIMEOUT_MS = 60_000;

/** A Temporal server on its usual port has its other services on these, and its UI on the last. */
const USUAL_TEMPORAL_PORTS = [7233, 7234, 7235, 7236, 7239, 7243, 8233];
/** This port is closed too. Before Linux 6.12 a run can signal the worker, which makes Node open its debugger here. */
const DEBUGGER_PORT = 9229;
/** These ports are never closed, even if Temporal uses them, since clouds' APIs do too. */
const WEB_PORTS = [80, 443];

export function wantsSandbox({ engine, isDev }: Settings): boolean {
  return Boolean(engine.sandbox ?? !isDev);
}

/**
 * Returns undefined if the settings ask for no sandbox. Throws if one is wanted and cannot work, so that nothing ever
 * runs without it.
 */
export async function openSandbox(settings: Settings): Promise<Sandbox | undefined> {
  const { engine, baseDir } = settings;
  if (!wantsSandbox(settings)) return undefined;
  if (process.platform !== "linux") throw unusable("it needs Linux");

  const {
    read = [],
    write = [],
    closedPorts = temporalPortsOf(settings),
  } = typeof engine.sandbox === "object" ? engine.sandbox : {};
  // The launcher must load no package from a folder that a run's variables name.
  const command = [process.execPath, "--no-global-search-paths", built("programs/sandbox/launcher.cjs")];
  const launcher = { command, closedPorts };
  const fromSettings = (path: string): string => resolve(baseDir, path);
  let sandbox = withAccess({ launcher, rules: [] }, "read", [...systemPaths(), ...read.map(fromSettings)]);
  sandbox = withAccess(sandbox, "write", [...devices, ...write.map(fromSettings)]);
  sandbox = withAccess(sandbox, "none", [...ownPathsOf(settings), ...secretFilesOf(settings)]);

  const trial = await execa(...commandIn(sandbox, "/", [process.execPath, "--version"]), {
    extendEnv: false,
    stdin: "ignore",
    timeout: TRIAL_TIMEOUT_MS,
    reject: false,
  });
  if (!trial.failed) return sandbox;
  throw unusable(trial.stderr.trim().replace(/^error: /, "") || (trial.shortMessage ?? ""));
}

function unusable(why: string): StackyardError {
  const advice = "To run programs with all the rights of this process, write `sandbox: false` under `engine`.";
  return new StackyardError(
    "invalid_settings",
    `The sandbox cannot work here: ${why}. It needs a kernel with Landlock. ${advice}`,
  );
}

/** Runs must not reach Temporal or its UI, since whoever can may request any deployment. */
function temporalPortsOf({ temporal: { address, uiUrl } }: Settings): number[] {
  const port = Number(/:(\d+)$/.exec(address)?.[1] ?? USUAL_TEMPORAL_PORTS[0]);
  const ports = [
    ...(port === USUAL_TEMPORAL_PORTS[0] ? USUAL_TEMPORAL_PORTS : [port]),
    Number(uiUrl && new URL(uiUrl).port),
  ];
  return [...ports.filter((one) => one > 0 && !WEB_PORTS.includes(one)), DEBUGGER_PORT];
}
