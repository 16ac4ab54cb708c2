/** One request and its response. It fails when the server stays silent too long, before the response or within it. */
export class Exchange {
  /** Resolves once the response's headers have arrived. */
  readonly response: Promise<Response>;
  private readonly controller = new AbortController();

  constructor(
    url: URL,
    init: RequestInit,
    private readonly silenceMs: number,
  ) {
    const signal = init.signal ? AbortSignal.any([init.signal, this.controller.signal]) : this.controller.signal;
    // A redirect is never followed. It would turn a POST into a GET, or carry a body with secrets to another host.
    this.response = this.unlessSilent(fetch(url, { ...init, redirect: "manual", signal }));
  }

  /** The response's body, piece by piece as it arrives. Leaving the loop early closes the connection. */
  async *pieces(): AsyncGenerator<string> {
    const { body } = await this.response;
    if (!body) return;
    const reader: ReadableStreamDefaultReader<Uint8Array> = body.getReader();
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

  async text(): Promise<string> {
    let text = "";
    for await (const piece of this.pieces()) text += piece;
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
