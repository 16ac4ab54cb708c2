// The time limit of an outgoing request, and the cause of its failure.

/** Gives `work` a signal that aborts at the time limit, or when `stop` does. */
export async function withTimeout<T>(
  seconds: number,
  stop: AbortSignal,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  // `AbortSignal.timeout` can be collected as garbage inside `AbortSignal.any`, and then never fires.
  const timeout = new AbortController();
  const reason = new DOMException("The operation was aborted due to timeout", "TimeoutError");
  const timer = setTimeout(() => timeout.abort(reason), seconds * 1000);
  try {
    return await work(AbortSignal.any([stop, timeout.signal]));
  } finally {
    clearTimeout(timer);
  }
}

/** Why a `fetch` failed. The error's message is left out, since it can quote a secret part of the URL. */
export function networkErrorOf(error: unknown): { code?: string; port?: number } {
  if (error instanceof Error && error.name === "TimeoutError") return { code: "timeout" };
  const cause: unknown = error instanceof Error ? error.cause : undefined;
  // A host with several addresses gives an error for each.
  const first: unknown = cause instanceof AggregateError ? cause.errors[0] : cause;
  const { code, port } = (first ?? {}) as { code?: unknown; port?: number };
  return { code: typeof code === "string" ? code : undefined, port };
}
