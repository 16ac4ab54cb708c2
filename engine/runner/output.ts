// Follows what a run's processes print, and works out the run's result from that.
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../../model/errors.js";
import type { RunResult } from "../../model/runs/run.js";
import { asInRepository, projectFailure } from "../events/failures.js";
import type { Job } from "../job.js";
import { leaveStackFolder } from "../workspace/stack-folder.js";
import { ProjectHost } from "./host-process.js";
import { Reporter } from "./reporter.js";
import { resultOf, type ProcessEnding } from "./result.js";
import type { Engine, Runner } from "./run.js";

export interface Output {
  reporter: Reporter;
  /** The end of the CLI's error output, masked. */
  stderr: string;
  /** The end of the program host's error output, masked. */
  hostStderr: string;
  /** For a user's command: the end of both of its streams, masked. */
  printed: string;
  /** Resolves when every stream has ended. */
  ended: Promise<unknown>;
}

/** How long to wait for the output to end. A process that escaped the tree could hold a pipe open for ever. */
const OUTPUT_END_MS = 5000;
const KEPT_STDERR = 16 * 1024;

export function followOutput(job: Job, { cli, host, masker, reader, pipe }: Engine, { store, log }: Runner): Output {
  const reporter = new Reporter(store, log, job, masker, reader);
  const keepIn = (field: "stderr" | "hostStderr" | "printed") => (text: string) => {
    output[field] = (output[field] + text).slice(-KEPT_STDERR);
  };
  const streams: Promise<unknown>[] = [
    reporter.follow(cli.child.stdout, job.command && keepIn("printed")),
    reporter.follow(cli.child.stderr, keepIn(job.command ? "printed" : "stderr")),
    reporter.follow(host?.child.stdout),
    reporter.follow(host?.child.stderr, keepIn("hostStderr")),
  ];
  if (host) streams.push(host.disconnected);
  if (reader && pipe) streams.push(pipe.readLines((line) => reporter.add(reader.readLine(line))));
  const output: Output = { reporter, stderr: "", hostStderr: "", printed: "", ended: Promise.all(streams) };
  return output;
}

/** Stores the rest of the output and removes the workspace. Returns false if a pipe or a file is left over. */
export async function finishOutputAndTidy(
  { pipe }: Engine,
  output: Output,
  { workDir, log }: Runner,
): Promise<boolean> {
  pipe?.close();
  output.reporter.readToEnd();
  const outcomes = await Promise.allSettled([waitForEnd(output), leaveStackFolder(workDir)]);
  // The log's next line would otherwise be joined to a last line that has no end.
  if (/[^\n]$/.test(output.printed)) output.reporter.addOutput("\n");
  await output.reporter.flush();

  const failures = outcomes.filter((outcome) => outcome.status === "rejected");
  for (const { reason } of failures) log.warn({ error: messageOf(reason) }, "could not tidy up after the run");
  return failures.length === 0;
}

/** Works out the run's result, and puts the program's error in the log if it would otherwise be missing there. */
export async function conclude(engine: Engine, output: Output, ending: ProcessEnding): Promise<RunResult> {
  const { host, masker, reader } = engine;
  const failure =
    host?.failure && host instanceof ProjectHost
      ? projectFailure(host.failure, reader?.errors ?? [], output.hostStderr)
      : host?.failure;
  const programError = failure && asInRepository(masker.text(failure), ending.codeFolders);
  const result = resultOf({ ...ending, reader, programError, stderr: output.stderr });

  // The error that ends a deployment is logged as its last line. Any other would be lost, so it is logged here.
  const endsDeployment = result.error?.message === programError?.trim() && !result.passing;
  if (host?.threwOwnError && !endsDeployment) {
    output.reporter.addOutput(`error: ${programError}\n`);
    await output.reporter.flush();
  }
  return result;
}

async function waitForEnd(output: Output): Promise<void> {
  const first = await Promise.race([output.ended, sleep(OUTPUT_END_MS, "too late")]);
  if (first === "too late") throw new Error("a process outside the run holds its output open");
}
