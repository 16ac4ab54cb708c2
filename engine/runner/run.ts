// One run, from its claim to its result. Start reading at `run`.
import { hostname } from "node:os";
import { join } from "node:path";
import type { Failure } from "../../model/deployments/deployment.js";
import { failure } from "../../model/deployments/status.js";
import { messageOf, StackyardError } from "../../model/errors.js";
import type { ProcessId, RunProcesses, RunResult } from "../../model/runs/run.js";
import { Masker } from "../../model/text/mask.js";
import { hasCode } from "../../programs/files/listing.js";
import { withKeyAddress } from "../../state/secrets/values.js";
import type { StateServer } from "../../state/server/server.js";
import { packArgs } from "../events/policy-packs.js";
import { EventReader } from "../events/reader.js";
import type { Job, RunnerMessage, RunRequest } from "../job.js";
import { fillWorkspace, folderOf, planWorkspace, removeWorkspace, type Workspace } from "../workspace/workspace.js";
import { admissionTo, type SandboxLaunchers } from "./admission.js";
import { commandResultOf } from "./command.js";
import { EventPipe } from "./event-pipe.js";
import { ModuleHost, newHost, type ProgramHost } from "./host-process.js";
import { serveLanguage } from "./language-server.js";
import { Lease } from "./lease.js";
import type { RunnerLog } from "./log.js";
import { conclude, finishOutputAndTidy, followOutput, type Output } from "./output.js";
import { bootId, killTree } from "./processes.js";
import { notice } from "./reporter.js";
import { refusedResult } from "./result.js";
import type { RunStore } from "./run-store.js";
import type { SpareHost } from "./spare-host.js";
import { EngineStopper } from "./stopper.js";
import { StoreCall } from "./store-call.js";
import { keepTokensFresh } from "./token-renewal.js";
import { WaitingProcess, type Exit } from "./waiting-process.js";
import type { Watchdog } from "./watchdog.js";

/** What a runner keeps from one run to the next. */
export interface Runner {
  store: RunStore;
  log: RunnerLog;
  self: ProcessId;
  marker: string;
  workDir: string;
  watchdog: Watchdog;
  /** Present if runs go in a sandbox. */
  launchers: SandboxLaunchers | undefined;
  tellWorker(message: RunnerMessage): void;
}

/** The processes of one run, and what reads from them. */
export interface Engine {
  workspace: Workspace;
  cli: WaitingProcess;
  host: ProgramHost | undefined;
  /** Present if the host has started ahead, in a workspace that becomes the run's. */
  movesIn: SpareHost | undefined;
  stateServer: StateServer | undefined;
  /** For the log and for errors. */
  masker: Masker;
  /** Only the commands that emit engine events have these two. */
  reader: EventReader | undefined;
  pipe: EventPipe | undefined;
}

/** How long a runner whose engine is gone keeps trying to hand its log and its result to the store. */
const HAND_OVER_MS = 15 * 60_000;
/** `setTimeout` fires at once if it is given more than this. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;
/** Node seldom gives memory back, so a runner that has grown to this size is replaced by a new one. */
const MOST_REUSABLE_BYTES = 256 * 1024 * 1024;

/**
 * Claims the job, runs its command to the end, and records the result. Returns whether the runner can take another
 * job: nothing is left of this one, and nobody has a reason to kill the runner.
 */
export async function run(job: Job, spare: SpareHost | undefined, runner: Runner): Promise<boolean> {
  const engine = await prepareEngine(job, spare, runner);
  const claimSentAt = performance.now();
  if (!(await claim(job, engine, runner, claimSentAt))) return false;

  const stopper = new EngineStopper(job, engine, runner.log);
  const lease = new Lease(job, engine, runner, stopper, claimSentAt);
  const output = followOutput(job, engine, runner);
  const onTimeout = (): void => stopper.stop("timeout", { force: !stopper.isInterruptible });
  const startClock = (): NodeJS.Timeout => setTimeout(onTimeout, Math.min(job.timeoutMs, LONGEST_TIMER_MS));
  // A user's command may have only seconds, so the copying of its files does not count against it.
  let timeLimit = job.command ? undefined : startClock();
  const workspaceError = await makeWorkspace(job, engine, runner, stopper);
  timeLimit ??= startClock();
  const exit = workspaceError ? await engine.cli.abandon() : await runEngine(job, engine, runner);
  stopper.close();
  clearTimeout(timeLimit);

  await endProcesses(engine, output, runner);

  const handOverLimit = setTimeout(() => abandonHandOver(runner.log), HAND_OVER_MS);
  const served = await engine.stateServer?.close();
  const leftNothing = await finishOutputAndTidy(engine, output, runner);
  const ending = { exit, stopReason: stopper.reason, workspaceError, served, codeFolders: job.codeFolders };
  const result = job.command ? commandResultOf(ending, output.printed) : await conclude(engine, output, ending);
  const recorded = await recordResult(job, result, runner);
  clearTimeout(handOverLimit);
  const leaseHeld = lease.release();

  const memoryBytes = process.memoryUsage.rss();
  const endedWell = recorded && leaseHeld && leftNothing && result.outcome !== "lost";
  const reusable = endedWell && memoryBytes < MOST_REUSABLE_BYTES;
  runner.tellWorker({ ended: true, result: job.unrecorded && result });
  const isClean = await keepSpareCopy(runner);
  runner.tellWorker({ reusable: reusable && isClean });
  runner.log.info({ outcome: result.outcome, recorded, leaseHeld, memoryBytes, reusable }, "run ended");
  return reusable && isClean;
}

/** Cleans the run's copy and keeps it as a spare. That is slow, so it comes after the result is on record. */
async function keepSpareCopy({ workDir, log }: Runner): Promise<boolean> {
  try {
    await removeWorkspace(workDir);
    return true;
  } catch (error) {
    log.warn({ error: messageOf(error) }, "could not tidy up after the run");
    return false;
  }
}

/** Starts the CLI's process, which waits until the run is claimed. */
async function prepareEngine(
  job: Job,
  spare: SpareHost | undefined,
  { store, workDir, marker, launchers }: Runner,
): Promise<Engine> {
  const masker = new Masker([...job.sensitive, ...(job.stateSecrets ?? [])]);
  const reader = job.events && new EventReader(job.step, job.events, new Masker(job.sensitive), masker);
  const workspace = planWorkspace(workDir, marker, job.layout);
  // The host gets a copy of the workspace without the state server's token. It learns that only once the engine has
  // begun its update, so a program cannot start an update in the engine's place.
  const host = spare?.host ?? (job.program && newHost(job.program, structuredClone(workspace), launchers));
  const stateServer = job.state && (await store.serveState(job, job.state));
  Object.assign(workspace.env, stateServer?.env);
  if (job.imports) {
    const { file, state } = job.imports;
    job.layout.files[file] = JSON.stringify(stateServer ? withKeyAddress(state, stateServer.url) : state);
  }
  const pipe = reader && new EventPipe(join(workDir, "events"));

  const args = [...job.args];
  if (pipe) args.push("--event-log", pipe.path);
  args.push(...packArgs(job.events?.packs ?? [], workDir));
  // Waiting here, before the claim, means that a host which cannot start fails no run. In a sandbox that is not
  // possible, since the host needs its workspace.
  if (!job.layout.sandbox && host instanceof ModuleHost) await host.ready;
  const cli = new WaitingProcess(job.command ?? [job.pulumi, ...args], workspace, launchers);
  const movesIn = spare?.hasWorkspace ? spare : undefined;
  return { workspace, cli, host, movesIn, stateServer, masker, reader, pipe };
}

/** Asks the store for the right to run, and passes its answer on to the worker. Returns whether the engine may start. */
async function claim(job: Job, { cli }: Engine, runner: Runner, sentAt: number): Promise<boolean> {
  const processes: RunProcesses = {
    hostname: hostname(),
    bootId: bootId(),
    runner: runner.self,
    enginePid: cli.child.pid ?? 0,
    marker: runner.marker,
    startedAt: Date.now(),
  };
  const answer = await new StoreCall(runner.log, "claim the run").attempt(() => runner.store.claim(job, processes));
  runner.tellWorker({ answer });
  if (answer !== "claimed") return false;
  // A runner that was frozen for this long may already have been taken for dead.
  if (performance.now() - sentAt > job.killMs) {
    runner.log.warn({}, "the claim took too long, so the engine is not started");
    return false;
  }
  return true;
}

/**
 * Makes the workspace, and returns the failure if there is one. This comes after the claim for two reasons: only a
 * claimed run may use the stack's folder, and the first copy of a large project may take longer than a worker waits for
 * the claim.
 */
async function makeWorkspace(
  job: Job,
  { movesIn }: Engine,
  { workDir }: Runner,
  stopper: EngineStopper,
): Promise<Failure | undefined> {
  try {
    if (movesIn) await movesIn.handOverWorkspace(workDir, job.layout);
    else await fillWorkspace(workDir, job.layout, stopper.requested);
    return undefined;
  } catch (error) {
    if (error instanceof StackyardError) return failure(error.code, error.message);
    const message = `Cannot prepare the run's folder, ${folderOf(workDir, job.layout)}: ${messageOf(error)}`;
    return failure(hasCode(error, "ENOSPC", "EDQUOT") ? "disk_full" : "engine_failed", message);
  }
}

/** Lets the CLI and the program start, and waits until the CLI exits or has been stopped. */
async function runEngine(job: Job, engine: Engine, { workDir, log }: Runner): Promise<Exit> {
  const { cli, host, workspace } = engine;
  const { layout, program } = job;
  const admission = admissionTo(workDir, layout, workspace);
  if (!engine.movesIn) host?.start(admission);
  if (program) host?.assign(program, workspace);
  if (engine.pipe) admission?.rules.push({ path: engine.pipe.path, access: "write" });
  const plugins = program && "plugins" in program ? program.plugins : [];
  const runProgram = (request: RunRequest): Promise<boolean> => host?.run(request) ?? Promise.resolve(false);
  const server = host || job.withoutLanguage ? await serveLanguage({ plugins, run: runProgram }) : undefined;

  const stopRenewing = keepTokensFresh(folderOf(workDir, layout), job.renewals ?? [], (error) => {
    log.warn({ error: messageOf(error) }, "could not renew a token");
  });
  cli.start(server ? ["--client", `127.0.0.1:${server.port}`, "--exec-kind", "auto.inline"] : [], admission);
  return cli.exit.finally(() => {
    stopRenewing();
    server?.close();
  });
}

/**
 * Kills the run's processes, and returns when none is left that could touch the stack. While one survives, the runner
 * keeps its lease, so the stack's next run waits.
 */
async function endProcesses({ host }: Engine, { reporter }: Output, runner: Runner): Promise<void> {
  const { marker, self, watchdog, log } = runner;
  host?.kill();
  let survivors = await killTree(marker, self);
  if (survivors.length > 0) {
    log.error({ survivors }, "processes of the run cannot be killed, so the run stays open until they end");
    const which = `process ${survivors.join(", ")} on ${hostname()}`;
    reporter.add([notice(`${which} cannot be killed. The stack waits until it has ended.`)]);
  }
  while (survivors.length > 0) survivors = await killTree(marker, self);
  watchdog.stopGuarding();
}

/**
 * Returns whether the run's end is on record. If it is not, the runner exits, and a worker records the run as lost.
 */
async function recordResult(job: Job, result: RunResult, { store, log }: Runner): Promise<boolean> {
  const recording = new StoreCall(log, "record the run's result");
  if (await recording.retry(() => store.end(job, result), job.interruptMs)) return true;

  log.error({ outcome: result.outcome }, "the store refuses the run's result, so a failure is recorded in its place");
  const recordingFailure = new StoreCall(log, "record the failure");
  return recordingFailure.retry(() => store.end(job, refusedResult(result, log.file)), 0);
}

function abandonHandOver(log: RunnerLog): never {
  log.error({}, "the store has been out of reach for too long, so the run's result is given up");
  process.exit(1);
}
