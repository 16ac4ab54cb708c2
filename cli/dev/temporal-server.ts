import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { closeSync, openSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import getPort from "get-port";
import { killTree, MARKER } from "../../activities/engine/processes.js";
import { StackyardError } from "../../model/errors.js";
import { searchAttributes } from "../../model/names.js";

export interface TemporalServer {
  address: string;
  uiUrl: string;
  pid: number;
  /** Resolves when it has ended, whoever ended it. */
  exited: Promise<unknown>;
  stop(): Promise<void>;
}

const host: string = "127.0.0.1";
const dynamicConfig: string[] = [
  "frontend.enableServerVersionCheck=false",
  // Priority orders the tasks of one partition, and a task queue has four by default.
  "matching.numTaskqueueReadPartitions=1",
  "matching.numTaskqueueWritePartitions=1",
];

/** Runs Temporal's dev server and UI on loopback, with their data in `dataDir`. Taken ports give way to free ones. */
export async function startTemporal(
  binary: string,
  dataDir: string,
  ports: { server?: number; ui?: number } = {},
): Promise<TemporalServer> {
  // A `dev` that was killed leaves its server running on this very database.
  const [markerFile, logFile] = [join(dataDir, "temporal.marker"), join(dataDir, "temporal.log")];
  const earlier = readOrEmpty(markerFile);
  if (earlier) await killTree(earlier);
  const marker = randomBytes(8).toString("hex");
  writeFileSync(markerFile, marker);

  const [port, uiPort] = [await getPort({ host, port: ports.server }), await getPort({ host, port: ports.ui })];
  const log = openSync(logFile, "w");
  const args = [
    ...["server", "start-dev", "--ip", host, "--port", `${port}`, "--ui-port", `${uiPort}`, "--log-level", "error"],
    ...["--db-filename", join(dataDir, "temporal.db"), "--sqlite-pragma", "journal_mode=WAL"],
    // The store is the record, and the sweep makes up for what a power cut takes from Temporal.
    ...["--sqlite-pragma", "synchronous=NORMAL"],
    ...dynamicConfig.flatMap((value) => ["--dynamic-config-value", value]),
    ...Object.values(searchAttributes).flatMap((name) => ["--search-attribute", `${name}=Keyword`]),
  ];
  // Detached, so that Ctrl-C reaches it only after the worker has finished with it.
  const child = spawn(binary, args, {
    detached: true,
    stdio: ["ignore", log, log],
    env: { PATH: process.env.PATH, HOME: dataDir, [MARKER]: marker },
  });
  closeSync(log);
  let running = true;
  const exited = once(child, "exit")
    .catch(() => undefined)
    .then(() => (running = false));
  const server: TemporalServer = {
    ...{ address: `${host}:${port}`, uiUrl: `http://${host}:${uiPort}`, pid: child.pid ?? 0, exited },
    async stop() {
      child.kill("SIGTERM");
      const timer = setTimeout(() => child.kill("SIGKILL"), 3000);
      await exited;
      clearTimeout(timer);
      rmSync(markerFile, { force: true });
    },
  };
  // It prints its addresses once it serves.
  for (const end = Date.now() + 120_000; running && Date.now() < end; await sleep(25)) {
    if (readOrEmpty(logFile).includes(`:${uiPort}`) && /UI:/.test(readOrEmpty(logFile))) return server;
  }
  await server.stop();
  throw new StackyardError(
    "unavailable",
    `Temporal's dev server did not start. It said:\n${readOrEmpty(logFile).slice(-2000)}`,
  );
}

function readOrEmpty(file: string): string {
  try {
    return readFileSync(file, "utf8");
  } catch {
    return "";
  }
}
