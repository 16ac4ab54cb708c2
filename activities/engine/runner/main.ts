// The runner's process. It is detached from the worker that starts it, and it loads neither the Pulumi SDK nor users'
// code. It does one job at a time. Between jobs it waits for that worker's orders, or ends with it.
import { on } from "node:events";
import { messageOf } from "../../../model/errors.js";
import { connect } from "../../../store/connect.js";
import { findRun } from "../../../store/runs.js";
import type { Order, RunnerMessage, Setup } from "../job.js";
import { killTree, MARKER, thisProcess } from "../processes.js";
import { removeWorkspace, workDirOf } from "../workspace.js";
import { HostProcess } from "./host-process.js";
import { run } from "./run.js";
import { Watchdog } from "./watchdog.js";

const [workRoot = ""] = process.argv.slice(2);
const [self, marker] = [thisProcess(), process.env[MARKER] ?? ""];
const workDir = workDirOf(workRoot, self, marker);
const watchdog = new Watchdog(marker, self, workDir);

/** The worker may be gone, and that is no matter. */
const tell = (message: RunnerMessage): void => void (process.connected && process.send?.(message, () => undefined));

// A service manager signals every process of a service, and only the store says when a run should stop.
process
  .on("SIGTERM", () => undefined)
  .on("SIGINT", () => undefined)
  .on("SIGHUP", () => undefined);

const messages = on(process, "message", { close: ["disconnect"] });
const next = async <T>(): Promise<T | undefined> =>
  process.connected ? ((await messages.next()).value as [T] | undefined)?.[0] : undefined;

async function serve({ databaseUrl }: Setup): Promise<void> {
  const db = connect(databaseUrl, 3);
  // Opens the store while there is nothing to do.
  findRun(db, "").catch(() => undefined);
  let ready: HostProcess | undefined;
  for (let order; (order = await next<Order>());) {
    if ("prepare" in order) {
      ready = new HostProcess();
      continue;
    }
    const host = order.job.program && (ready?.child.connected ? ready : new HostProcess());
    ready = undefined;
    if (!(await run(order.job, host, { db, self, marker, workDir, watchdog, tell }))) return;
  }
}

try {
  const setup = await next<Setup>();
  if (setup) await serve(setup);
} catch (error) {
  tell({ error: messageOf(error) });
} finally {
  await killTree(marker, self);
  await removeWorkspace(workDir);
  watchdog.dismiss();
  process.exit();
}
