// The inspector's process. It loads users' modules to read their schemas, so that the API and the worker never do.
import { messageOf } from "../../model/errors.js";
import type { AnyProgram } from "../inputs.js";
import { loadSdk } from "../lazy-sdk.js";
import { keyOf, loadProgram, sharePulumiSdk } from "../load.js";
import { checkProgram, describeProgram } from "./describe.js";
import type { Answer, Question } from "./inspector.js";

const loaded = new Map<string, Promise<AnyProgram | undefined>>();

async function answer({ source, given }: Question): Promise<unknown> {
  const loading = loaded.get(keyOf(source)) ?? loadProgram(source);
  loaded.set(keyOf(source), loading);
  const program = await loading;
  if (!program) return null;
  return given ? checkProgram(program, given) : describeProgram(program, "module");
}

async function reply(question: Question): Promise<void> {
  let message: Answer;
  try {
    message = { value: await answer(question) };
  } catch (error) {
    message = { error: messageOf(error) };
  }
  process.send?.(message);
}

// Nearly every module imports it.
loadSdk();
sharePulumiSdk();
process.on("disconnect", () => process.exit());
// A module may throw later, from a timer or a promise. That is reported when the module is deployed. Here it must not
// end the process that the other modules share.
process.on("uncaughtException", () => undefined);
process.on("unhandledRejection", () => undefined);
process.on("message", (question: Question) => void reply(question));
