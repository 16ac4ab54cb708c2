import getPort, { clearLockedPorts } from "get-port";
import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { closeSync, openSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { lock } from "proper-lockfile";
import { killTree, MARKER } from "../../engine/runner/processes.js";
import { StackyardError } from "../../model/errors.js";
import { searchAttributes } from "../../model/names.js";
import { readIfPresent } from "../../programs/files/if-present.js";

export interface TemporalServer {
  address: string;
  uiUrl: string;
  /** Resolves when it has ended, whoever ended it. */
  exited: Promise<unknown>;
  stop(): Promise<void>;
}

const host = "127.0.0.1";
const startTimeoutMs = 120_000;
/** A server that is cut off while it creates its database may leave half of one, so a cancelled start gets this long. */
const cancelledStartMs = 10_000;
const startPollMs = 25;
/** How long the server has to end by itself before it is killed. */
const stopGraceMs = 3000;
const logTailCharacters = 2000;
const mostTries = 3;

interface Ports {
  server?: number;
  ui?: number;
}

interface FailedStart {
  /** False if it had to be stopped. */
  hasExited: boolean;
  output: string;
}

/** Runs Temporal's dev server and UI on loopback, with their data in `dataDir`. A taken port gives way to a free one. */
export async function startTemporal(
  binary: string,
  dataDir: string,
  ports: Ports = {},
  cancel?: AbortSignal,
): Promise<TemporalServer> {
  const unlock = await reserve(ports.server);
  try {
    for (let tries = 1; ; tries++) {
      const started = await startOnce(binary, dataDir, unlock ? ports : {}, cancel);
      if (!("output" in started)) return started;
      // Any program may take a port after it was found free. That holds for the ports that the server picks for its
      // inner services too, and then its message need not name the cause.
      if (started.hasExited && tries < mostTries && !cancel?.aborted) continue;
      throw new StackyardError("unavailable", `Temporal's dev server did not start. It said:\n${started.output}`);
    }
  } finally {
    await unlock?.().catch(() => undefined);
  }
}

/**
 * A port looks free until the server listens on it, so two that start at once would both choose it, and one would talk
 * to the other's server. Returns the function that ends the reservation, or undefined if another start has it.
 */
async function reserve(port: number | undefined): Promise<(() => Promise<void>) | undefined> {
  if (port === undefined) return undefined;
  const options = { realpath: false, stale: startTimeoutMs, onCompromised: () => undefined };
  return lock(join(tmpdir(), `stackyard-port-${port}`), options).catch(() => undefined);
}

async function startOnce(
  binary: string,
  dataDir: string,
  ports: Ports,
  cancel?: AbortSignal,
): Promise<TemporalServer | FailedStart> {
  const markerFile = join(dataDir, "temporal.marker");
  const logFile = join(dataDir, "temporal.log");

  // A `dev` that was killed leaves its server running on this very database. The marker in its environment finds it.
  const earlierMarker = readIfPresent(markerFile);
  if (earlierMarker) await killTree(earlierMarker);
  const marker = randomBytes(8).toString("hex");
  writeFileSync(markerFile, marker);

  // Otherwise get-port would refuse a port that it gave for an earlier start, though that is free again.
  clearLockedPorts();
  const port = await getPort({ host, port: ports.server });
  const uiPort = await getPort({ host, port: ports.ui });
  const log = openSync(logFile, "w");
  const child = spawn(binary, serverArguments(dataDir, port, uiPort), {
    // Keeps Ctrl-C from reaching the server, which the worker needs until its engines have finished.
    detached: true,
    stdio: ["ignore", log, log],
    env: { PATH: process.env.PATH, HOME: dataDir, [MARKER]: marker },
  });
  closeSync(log);

  // A second Ctrl-C ends this process at once, and the server must not outlive it.
  const kill = (): boolean => child.kill("SIGKILL");
  process.once("exit", kill);
  let running = true;
  const exited = new Promise((resolve) => child.on("exit", resolve).on("error", resolve)).then(() => {
    running = false;
    process.off("exit", kill);
  });

  async function stop(): Promise<void> {
    child.kill("SIGTERM");
    const timer = setTimeout(kill, stopGraceMs);
    await exited;
    clearTimeout(timer);
    rmSync(markerFile, { force: true });
  }

  let deadline = Date.now() + startTimeoutMs;
  while (running && Date.now() < deadline) {
    // It prints its addresses once it serves.
    const output = readIfPresent(logFile) ?? "";
    if (output.includes("UI:") && output.includes(`:${uiPort}`)) {
      return { address: `${host}:${port}`, uiUrl: `http://${host}:${uiPort}`, exited, stop };
    }
    if (cancel?.aborted) deadline = Math.min(deadline, Date.now() + cancelledStartMs);
    await sleep(startPollMs);
  }
  const hasExited = !running;
  await stop();
  // A panic gives its cause first, and then a long stack trace.
  const [said = ""] = (readIfPresent(logFile) ?? "").split(/^goroutine \d+ /m);
  return { hasExited, output: said.slice(-logTailCharacters) };
}

function serverArguments(dataDir: string, port: number, uiPort: number): string[] {
  const flags: [name: string, value: string][] = [
    ["--ip", host],
    ["--port", String(port)],
    ["--ui-port", String(uiPort)],
    ["--log-level", "error"],
    ["--db-filename", join(dataDir, "temporal.db")],
    ["--sqlite-pragma", "journal_mode=WAL"],
    // A power cut may lose Temporal's last writes. The store is the record, and the sweep makes up for them.
    ["--sqlite-pragma", "synchronous=NORMAL"],
    ["--dynamic-config-value", "frontend.enableServerVersionCheck=false"],
    // Priority orders the tasks of one partition, and a task queue has four by default.
    ["--dynamic-config-value", "matching.numTaskqueueReadPartitions=1"],
    ["--dynamic-config-value", "matching.numTaskqueueWritePartitions=1"],
  ];
  for (const name of Object.values(searchAttributes)) flags.push(["--search-attribute", `${name}=Keyword`]);
  return ["server", "start-dev", ...flags.flat()];
}
