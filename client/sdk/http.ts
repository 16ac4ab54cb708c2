import { request as httpRequest, type IncomingMessage } from "node:http";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf, type FieldIssue } from "../../model/errors.js";

/** A refusal by the API, or with the code `unreachable` and the status 0, a failure to reach it. */
export class ApiError extends Error {
  override readonly name: string = "ApiError";

  constructor(
    message: string,
    readonly code: string,
    readonly status: number,
    readonly issues: FieldIssue[] = [],
  ) {
    super(message);
  }

  /** Whether the same call may succeed in a moment. */
  get passing(): boolean {
    return this.status === 0 || (this.status >= 502 && this.code !== "unavailable");
  }
}

export interface ClientOptions {
  /** Default: STACKYARD_URL, or else http://127.0.0.1:7420. */
  url?: string;
  /** Default: STACKYARD_TOKEN. */
  token?: string;
  /** How often a call that is safe to repeat is tried again while the API or its store is down. Default: 3. */
  retries?: number;
}

export interface Call {
  query?: object;
  body?: object;
  headers?: Record<string, string>;
  signal?: AbortSignal;
}

/** Longer than any wait that the SDK asks of the server, and than the event stream's keep-alive. */
const SILENCE_MS: number = 90_000;

/** Uses `node:http`, which loads in a fraction of the time that `fetch` takes. The CLI starts anew for each command. */
export class Http {
  private readonly url: string;
  private readonly token: string;
  private readonly retries: number;

  constructor(options: ClientOptions) {
    this.url = (options.url || process.env.STACKYARD_URL || "http://127.0.0.1:7420").replace(/\/+$/, "");
    this.token = (options.token ?? process.env.STACKYARD_TOKEN ?? "").trim();
    this.retries = options.retries ?? 3;
    if (!/^https?:\/\//.test(this.url) || !URL.canParse(this.url))
      throw new ApiError(`"${this.url}" is not an http(s) URL.`, "invalid_request", 400);
    if (/[^ -~]/.test(this.token))
      throw new ApiError("The token holds characters that no header can carry.", "invalid_request", 400);
  }

  async json<T>(method: string, path: string, call: Call = {}): Promise<T> {
    const body = await this.text(method, path, call);
    try {
      return JSON.parse(body) as T;
    } catch {
      throw new ApiError(`${this.url} does not answer as Stackyard's API does.`, "invalid_request", 400);
    }
  }

  async text(method: string, path: string, call: Call = {}): Promise<string> {
    const repeatable = method === "GET" || call.headers?.["idempotency-key"] !== undefined;
    for (let attempt = 0; ; attempt++) {
      try {
        return await text(await this.open(method, path, call));
      } catch (error) {
        const failure = this.explain(error, call.signal);
        if (!repeatable || !failure.passing || attempt >= this.retries) throw failure;
        await sleep(Math.min(5000, 100 * 3 ** attempt), undefined, { signal: call.signal });
      }
    }
  }

  async open(method: string, path: string, { query = {}, body, headers, signal }: Call): Promise<IncomingMessage> {
    const url = new URL(`${this.url}/v1${path}`);
    for (const [key, value] of Object.entries(query)) if (value !== undefined) url.searchParams.set(key, String(value));
    const request = url.protocol === "https:" ? (await import("node:https")).request : httpRequest;
    const all = {
      authorization: `Bearer ${this.token}`,
      ...(body && { "content-type": "application/json" }),
      ...headers,
    };
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      const sent = request(url, { method, headers: all, signal, timeout: SILENCE_MS }, resolve);
      sent.on("error", reject).on("timeout", () => sent.destroy(new Error("no answer")));
      sent.end(body && JSON.stringify(body));
    });
    const { statusCode = 0, statusMessage } = response;
    if (statusCode < 300) return response;
    const problem = response.headers["content-type"]?.includes("problem+json")
      ? await text(response)
      : (response.resume(), "{}");
    const { detail, code, issues } = JSON.parse(problem) as { detail?: string; code?: string; issues?: FieldIssue[] };
    throw new ApiError(
      detail ?? `${this.url} answered ${statusCode} ${statusMessage}.`,
      code ?? "http_error",
      statusCode,
      issues,
    );
  }

  explain(error: unknown, signal?: AbortSignal): ApiError {
    signal?.throwIfAborted();
    return error instanceof ApiError
      ? error
      : new ApiError(`Cannot reach Stackyard at ${this.url}: ${messageOf(error)}`, "unreachable", 0);
  }
}
