/** One request and its response. It fails when the server stays silent too long, before the response or within it. */
export class Exchange {
  private readonly controller = new AbortController();
  private readonly signal: AbortSignal;

  constructor(
    private readonly silenceMs: number,
    callerSignal?: AbortSignal,
  ) {
    this.signal = callerSignal ? AbortSignal.any([callerSignal, this.controller.signal]) : this.controller.signal;
  }

  /** Resolves once the response's headers have arrived. */
  send(url: URL, init: RequestInit): Promise<Response> {
    // A redirect is never followed. It would turn a POST into a GET, or carry a body with secrets to another host.
    return this.unlessSilent(fetch(url, { ...init, redirect: "manual", signal: this.signal }));
  }

  /** The response's body, piece by piece as it arrives. Leaving the loop early closes the connection. */
  async *pieces(response: Response): AsyncGenerator<string> {
    if (!response.body) return;
    const reader: ReadableStreamDefaultReader<Uint8Array> = response.body.getReader();
    const decoder = new TextDecoder();
    try {
      while (true) {
        const { done, value } = await this.unlessSilent(reader.read());
        yield decoder.decode(value, { stream: !done });
        if (done) return;
      }
    } finally {
      // This rejects if the connection has failed, and that error is on its way to the caller already.
      await reader.cancel().catch(() => undefined);
    }
  }

  async text(response: Response): Promise<string> {
    let text = "";
    for await (const piece of this.pieces(response)) text += piece;
    return text;
  }

  private async unlessSilent<T>(waiting: Promise<T>): Promise<T> {
    const timer = setTimeout(() => this.controller.abort(new Error("no answer")), this.silenceMs);
    try {
      return await waiting;
    } finally {
      clearTimeout(timer);
    }
  }
}
