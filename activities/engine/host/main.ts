// The program host's process. It loads the SDK before it has a job, serves one program once, and is then killed.
import { once } from "node:events";
import { invalid } from "../../../model/errors.js";
import { parseInputs, replaceMarked } from "../../../programs/inputs.js";
import { loadProgram, sharePulumiSdk } from "../../../programs/load.js";
import type { HostMessage, HostStart } from "../job.js";
import { pulumi, serve, warmUp } from "./sdk.js";
import { traceOf } from "./trace.js";

const tell = (message: HostMessage): void => void process.send?.(message);
let job: HostStart | undefined;

/** Loads the program while the engine starts, and returns its body. */
async function prepare(): Promise<() => unknown> {
  const [given] = (await once(process, "message")) as [HostStart];
  const { source, cwd, env, organization, project, stack } = (job = given);
  for (const name of Object.keys(process.env)) delete process.env[name];
  Object.assign(process.env, env);
  process.chdir(cwd);
  const program = await loadProgram(source);
  if (!program) throw new Error(`${source.file} exports no program`);
  const parsed = await parseInputs(program, given);
  if ("issues" in parsed) throw invalid("invalid_inputs", "The program refuses its inputs", parsed.issues);
  return () => {
    const inputs = replaceMarked(parsed.inputs, (plain) => pulumi.secret(plain));
    const plain = Object.entries(replaceMarked(parsed.secrets, (value) => value) as object);
    const secrets = Object.fromEntries(
      plain.flatMap(([name, value]) => (value === undefined ? [] : [[name, pulumi.secret(value)]])),
    );
    return program.run({ inputs, secrets, organization, project, stack });
  };
}

sharePulumiSdk();
// Written at once, so that what a program prints just before it exits or loops still reaches the log.
for (const stream of [process.stdout, process.stderr]) {
  (stream as unknown as { _handle?: { setBlocking?(on: boolean): void } })._handle?.setBlocking?.(true);
}
const body = prepare();
const port = await serve(
  async () => (await body)(),
  (failure) => {
    if (!failure) return tell({ done: true });
    const trace = traceOf(failure.error, job?.source ?? { file: "" });
    // The SDK reports the error too, and would give the bundle's line numbers.
    if (failure.error instanceof Error) Reflect.set(failure.error, "stack", trace);
    // When a resource fails, the engine turns the program away. That is no fault of the program's.
    if (!/resource monitor (is terminating|shut down)|failed to register new resource/i.test(trace))
      process.stderr.write(`error: ${trace}\n`);
    tell({ failure: trace });
  },
);
tell({ port });
warmUp(port);
