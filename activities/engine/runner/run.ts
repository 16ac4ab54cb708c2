import { once } from "node:events";
import { hostname } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Masker } from "../../../model/mask.js";
import type { ProcessId } from "../../../model/run.js";
import { claimRun, endRun } from "../../../store/runs.js";
import type { Db } from "../../../store/tables.js";
import { EventReader } from "../events.js";
import type { Job, RunnerMessage } from "../job.js";
import { bootId, killTree } from "../processes.js";
import { createWorkspace, removeWorkspace } from "../workspace.js";
import { Brake } from "./brake.js";
import { CliProcess, openEventPipe } from "./cli-process.js";
import type { HostProcess } from "./host-process.js";
import { holdLease } from "./lease.js";
import { Reporter } from "./reporter.js";
import { resultOf } from "./result.js";
import { succeeds } from "./succeeds.js";
import type { Watchdog } from "./watchdog.js";

export interface Runner {
  db: Db;
  self: ProcessId;
  marker: string;
  workDir: string;
  watchdog: Watchdog;
  tell(message: RunnerMessage): void;
}

/** How long a runner whose engine is gone keeps trying to hand its log and its result to the store. */
const LINGER_MS: number = 15 * 60_000;

/** A runner that a large log has blown up past this makes way for a new one. */
const FIT_BYTES: number = 128 * 1024 * 1024;

/**
 * Claims the job's key, runs its command to the end, and records the result. Returns whether the runner is fit for
 * another job: nothing of this one is left, and nobody has cause to kill it.
 */
export async function run(job: Job, host: HostProcess | undefined, runner: Runner): Promise<boolean> {
  const { db, self, marker, workDir, watchdog } = runner;
  const masker = new Masker(job.sensitive);
  const reader = job.events && new EventReader(job.step, job.events, masker);
  const workspace = await createWorkspace(workDir, marker, job.layout);
  const pipe = reader && openEventPipe(join(workDir, "events"));
  const args = [...job.args, ...(pipe ? ["--event-log", join(workDir, "events")] : [])];
  if (host) args.push("--client", `127.0.0.1:${await host.port}`, "--exec-kind", "auto.inline");
  const cli = new CliProcess(job.pulumi, args, workspace);

  const claimedAt = performance.now();
  const processes = { hostname: hostname(), bootId: bootId(), runner: self, enginePid: cli.child.pid ?? 0, marker };
  const answer = await claimRun(db, job, { ...processes, startedAt: Date.now() });
  runner.tell({ answer });
  if (answer !== "claimed") return false;
  // Frozen for so long that the claim may have been given up: the engine must not start.
  if (performance.now() - claimedAt > job.killMs) return false;

  const brake = new Brake(
    {
      listens: () => reader?.alive ?? false,
      busy: () => (reader?.inFlight.size ?? 0) > 0,
      interrupt: () => cli.child.kill("SIGINT"),
      killProgram: () => host?.kill(),
      // The engine first, so that it cannot see its providers die and drop their pending creates.
      killAll: () => cli.child.kill("SIGKILL"),
    },
    job.graceMs,
  );
  let guarded = true;
  const lease = holdLease(db, job, claimedAt, {
    stop: (stop) => reader && brake.pull("request", stop === "force"),
    allow: (milliseconds) => guarded && watchdog.allow(milliseconds),
    lapse: (kill) => brake.pull("outage", kill),
  });
  const timeLimit = setTimeout(() => brake.pull("timeout", !reader), Math.min(job.timeoutMs, 2 ** 31 - 1));

  const reporter = new Reporter(db, job, masker, reader);
  let stderr = "";
  const streams = [
    reporter.follow(cli.child.stdout),
    reporter.follow(cli.child.stderr, (text) => (stderr = (stderr + text).slice(-16_384))),
    reporter.follow(host?.child.stdout),
    reporter.follow(host?.child.stderr),
    ...(pipe ? [once(pipe.stream, "close")] : []),
  ];
  pipe?.stream.on("data", (chunk: string) => reporter.add(reader?.write(chunk) ?? []));
  cli.open();
  if (job.program) host?.start({ ...job.program, ...workspace });

  const exit = await cli.exit;
  clearTimeout(timeLimit);
  brake.release();
  host?.kill();
  await killTree(marker, self);
  // Nothing is left that could touch the stack, so the runner may now outstay its lease.
  guarded = false;
  watchdog.allow("never");
  const linger = setTimeout(() => process.exit(1), LINGER_MS);
  pipe?.close();
  reporter.release();
  // A process that escaped the tree could hold a pipe open for ever.
  const tidied = await Promise.all([
    Promise.race([succeeds(Promise.all(streams)), sleep(5000, false)]),
    succeeds(removeWorkspace(workDir)),
  ]);
  await reporter.flush();

  const program = host?.failure && masker.text(host.failure);
  const result = resultOf({ exit, reason: brake.reason, reader, program, stderr });
  while (!(await succeeds(endRun(db, job, result)))) await sleep(250);
  clearTimeout(linger);
  const sound = lease.release() && result.outcome !== "lost" && tidied.every(Boolean);
  const fit = sound && process.memoryUsage.rss() < FIT_BYTES;
  runner.tell({ ended: true, fit });
  return fit;
}
