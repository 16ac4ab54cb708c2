import { once } from "node:events";
import { exitCodes } from "./exit-codes.js";

/** A signal that is aborted on SIGTERM, SIGHUP or Ctrl-C. A second Ctrl-C ends the process at once. */
export function onShutdown(say: (line: string) => void): AbortSignal {
  const controller = new AbortController();

  function beginStopping(): void {
    if (controller.signal.aborted) return;
    say("Stopping once the running deployments have finished. Press Ctrl-C again to leave now; they keep running.");
    controller.abort();
  }

  process.on("SIGTERM", beginStopping);
  process.on("SIGHUP", beginStopping);
  process.on("SIGINT", () => {
    if (controller.signal.aborted) process.exit(exitCodes.detached);
    beginStopping();
  });
  return controller.signal;
}

/** The work's result, or undefined if `stop` is aborted first. The work is then abandoned, and not cancelled. */
export async function unlessStopped<T>(work: Promise<T>, stop: AbortSignal): Promise<T | undefined> {
  const stopped = stop.aborted ? Promise.resolve([]) : once(stop, "abort");
  return Promise.race([work, stopped.then(() => undefined)]);
}
