/** Aborts on SIGTERM or Ctrl-C. A second Ctrl-C ends the process at once. */
export function onShutdown(say: (line: string) => void): AbortSignal {
  const stop = new AbortController();
  const begin = (): void => {
    if (!stop.signal.aborted)
      say("Stopping once the running engines have finished. A second Ctrl-C leaves them to run on.");
    stop.abort();
  };
  process.on("SIGTERM", begin).on("SIGHUP", begin);
  process.on("SIGINT", () => (stop.signal.aborted ? process.exit(130) : begin()));
  return stop.signal;
}
