// The program host's process. It loads the Pulumi SDK before it has a job, serves one program to the engine once, and
// is then killed by its runner.
import { once } from "node:events";
import { invalid } from "../../model/errors.js";
import { parseInputs, replaceMarked } from "../../programs/inputs.js";
import { loadProgram, sharePulumiSdk, type ModuleSource } from "../../programs/load.js";
import type { HostMessage, HostStart } from "../job.js";
import { isRefusalByEngine, pulumi, serve, warmUp } from "./sdk.js";
import { traceOf } from "./trace.js";

let source: ModuleSource = { file: "" };

/** Resolves when the whole message has been written. */
function tellRunner(message: HostMessage): Promise<void> {
  return new Promise((resolve) => process.send?.(message, () => resolve()));
}

/** Waits for the job, and loads its program while the engine starts. Returns the function that runs the program. */
async function loadJob(): Promise<() => unknown> {
  const [job] = (await once(process, "message")) as [HostStart];
  source = job.source;
  enterWorkspace(job);
  const program = await loadProgram(source);
  if (!program) throw new Error(`${source.file} exports no program`);
  const parsed = await parseInputs(program, job);
  if ("issues" in parsed) throw invalid("invalid_inputs", "The program refuses its inputs", parsed.issues);

  return () =>
    program.run({
      inputs: replaceMarked(parsed.inputs, (plain) => pulumi.secret(plain)),
      secrets: asPulumiSecrets(replaceMarked(parsed.secrets, (plain) => plain) as Record<string, unknown>),
      organization: job.organization,
      project: job.project,
      stack: job.stack,
    });
}

/** The host started before its job was known, so it takes on the job's environment and folder now. */
function enterWorkspace({ env, cwd }: HostStart): void {
  for (const name of Object.keys(process.env)) delete process.env[name];
  Object.assign(process.env, env);
  process.chdir(cwd);
}

function asPulumiSecrets(values: Record<string, unknown>): Record<string, unknown> {
  const given = Object.entries(values).filter(([, value]) => value !== undefined);
  return Object.fromEntries(given.map(([name, value]) => [name, pulumi.secret(value)]));
}

/** Node buffers what it writes to a pipe. Without this, a program that then exits or loops would lose its last lines. */
function writeUnbuffered(stream: NodeJS.WriteStream): void {
  const { _handle: handle } = stream as { _handle?: { setBlocking?(blocking: boolean): void } };
  handle?.setBlocking?.(true);
}

function reportFailure(error: unknown): Promise<void> {
  const trace = traceOf(error, source);
  return tellRunner({ failure: trace, causedByEngine: isRefusalByEngine(trace) });
}

sharePulumiSdk();
writeUnbuffered(process.stdout);
writeUnbuffered(process.stderr);

const loading = loadJob();
const port = await serve({
  async run() {
    const runProgram = await loading;
    return runProgram();
  },
  onSuccess: () => tellRunner({ done: true }),
  onFailure: reportFailure,
});
await tellRunner({ port });
warmUp(port);
