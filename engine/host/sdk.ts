// Runs a module's program on Stackyard's own Pulumi SDK. This uses the SDK's internals, which the tests of failing
// programs check.
import { loadSdk, skipDebugging } from "../../programs/loader/lazy-sdk.js";
import { requireFromSdk } from "../../programs/loader/own-sdk.js";
import type { RunRequest } from "../job.js";
import { CallbackTracker, type Callback } from "./settle.js";

interface OutputPrototype {
  apply: (this: unknown, callback: Callback, runWithUnknowns?: boolean) => unknown;
}

export const pulumi = loadSdk(requireFromSdk);

const stack = requireFromSdk("./runtime/stack") as { runInPulumiStack: (program: () => unknown) => Promise<unknown> };
const settings = requireFromSdk("./runtime/settings") as {
  resetOptions(...values: (string | number | boolean)[]): void;
  waitForRPCs(this: void): Promise<void>;
  disconnect(signalShutdown: boolean): Promise<void>;
};

skipDebugging(requireFromSdk);

const applyCallbacks = new CallbackTracker();
const outputPrototype = (pulumi.Output as unknown as { prototype: OutputPrototype }).prototype;
const originalApply = outputPrototype.apply;
outputPrototype.apply = function (callback, runWithUnknowns) {
  return originalApply.call(this, applyCallbacks.track(callback), runWithUnknowns);
};

/** When a resource fails, the engine refuses the program's further calls. Such an error is not the program's fault. */
export function isRefusalByEngine(errorText: string): boolean {
  return /resource monitor (is terminating|shut down)|failed to register new resource/i.test(errorText);
}

/** Resolves when the program has declared all its resources. It rejects if the program has thrown or logged an error. */
export async function runToEnd(run: RunRequest, program: () => unknown): Promise<void> {
  settings.resetOptions(run.project, run.stack, run.parallel, run.engine, run.monitor, run.dryRun, run.organization);
  pulumi.runtime.setAllConfig(run.config, run.secretKeys);
  await stack.runInPulumiStack(async () => await program());
  await applyCallbacks.settle(settings.waitForRPCs);
  if (pulumi.log.hasErrors()) throw new Error("The program reported an error with pulumi.log.error.");
}

/** Tells the engine that the program is complete. The engine then deletes all that the program has not declared. */
export function finish(): Promise<void> {
  return settings.disconnect(true);
}
