// The inspector's process. It loads users' modules to read their schemas, so that the API and the worker never do.
import type { AnyProgram } from "../inputs.js";
import { checkProgram, describeProgram } from "./describe.js";
import type { Answer, Question } from "./inspector.js";
import { engineModules, loadSdk } from "./lazy-sdk.js";
import { loadProgram } from "./load.js";
import { requireFromSdk } from "./own-sdk.js";
import { installRequireHook } from "./require-hook.js";
import { traceOf } from "./trace.js";

const loaded = new Map<string, AnyProgram | undefined>();

async function answer({ moduleCode, given }: Question): Promise<unknown> {
  // A load that fails is not kept, so the next question tries it again.
  const program = loaded.get(moduleCode.file) ?? (await loadProgram(moduleCode));
  loaded.set(moduleCode.file, program);
  if (!program) return null;
  return given ? checkProgram(program, given) : describeProgram(program, "module");
}

async function reply(question: Question): Promise<void> {
  let message: Answer;
  try {
    message = { value: await answer(question) };
  } catch (error) {
    message = { error: traceOf(error) };
  }
  process.send?.(message);
}

// Nearly every module imports it. No program runs here, so it has no engine.
loadSdk(requireFromSdk, engineModules);
installRequireHook();
process.on("disconnect", () => process.exit());
// A module may throw later, from a timer or a promise. That is reported when the module is deployed. Here it must not
// end the process, which may be asked again.
process.on("uncaughtException", () => undefined);
process.on("unhandledRejection", () => undefined);
process.on("message", (question: Question) => void reply(question));
