// The inspector's process. It loads users' modules to read their schemas, so that the API and the worker never do.
import { messageOf } from "../../model/errors.js";
import type { AnyProgram } from "../inputs.js";
import { loadProgram, sharePulumiSdk } from "../load.js";
import { checkProgram, describeProgram } from "./describe.js";
import type { Answer, Question } from "./inspector.js";

const loaded = new Map<string, Promise<AnyProgram | undefined>>();

async function answer({ source, given }: Question): Promise<unknown> {
  const loading = loaded.get(source.file) ?? loadProgram(source);
  loaded.set(source.file, loading);
  const program = await loading;
  if (!program) return null;
  return given ? checkProgram(program, source.file, given) : describeProgram(program, "module");
}

sharePulumiSdk();
process.on("disconnect", () => process.exit());
// A stray failure of one module is reported when that module is deployed. It must not end the others' checks.
process.on("uncaughtException", () => undefined).on("unhandledRejection", () => undefined);
process.on("message", (question: Question) => {
  void answer(question)
    .then((value): Answer => ({ value }))
    .catch((error: unknown): Answer => ({ error: messageOf(error) }))
    .then((reply) => process.send?.(reply));
});
