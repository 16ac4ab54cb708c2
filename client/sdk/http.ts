// The SDK's HTTP calls. They use only what browsers have too: no module of Node's, and `process` only if it is there.
import { delay } from "es-toolkit/promise/delay";
import { causeOf, messageOf, type FieldIssue } from "../../model/errors.js";
import { ApiError } from "./errors.js";
import { Exchange } from "./exchange.js";

export interface ClientOptions {
  /** Default: STACKYARD_URL, or else http://127.0.0.1:7420. */
  url?: string;
  /** Default: STACKYARD_TOKEN. */
  token?: string;
  /** How often a call that is safe to repeat is tried again while the API or its store is down. Default: 3. */
  retries?: number;
}

interface Call {
  query?: object;
  body?: object;
  headers?: Record<string, string>;
  /** Makes a call other than a GET safe to repeat. */
  idempotencyKey?: string;
  signal?: AbortSignal;
  /** For a call that the server may take long to answer. */
  silenceMs?: number;
}

/** The body of the API's error responses. */
interface Problem {
  detail?: string;
  code?: string;
  issues?: FieldIssue[];
}

const defaultUrl = "http://127.0.0.1:7420";
const defaultRetries = 3;
const firstRetryMs = 100;
const retryGrowth = 3;
const longestRetryMs = 5000;
/** Longer than any wait that the SDK asks of the server, and than the event stream's keep-alive. */
const defaultSilenceMs = 90_000;
const statusFound = 302;

export class Http {
  readonly url: string;
  private readonly token: string;
  private readonly retries: number;

  constructor(
    options: ClientOptions,
    private readonly silenceMs: number = defaultSilenceMs,
  ) {
    const env: Record<string, string | undefined> = globalThis.process?.env ?? {};
    this.url = (options.url || env.STACKYARD_URL || defaultUrl).replace(/\/+$/, "");
    this.token = (options.token ?? env.STACKYARD_TOKEN ?? "").trim();
    this.retries = options.retries ?? defaultRetries;
    if (!/^https?:\/\//.test(this.url) || !URL.canParse(this.url)) {
      throw usageError(`"${this.url}" is not an http(s) URL.`);
    }
    if (/[^ -~]/.test(this.token)) throw usageError("The token holds characters that no header can carry.");
  }

  async json<T>(method: string, path: string, call: Call = {}): Promise<T> {
    const body = await this.text(method, path, call);
    try {
      return JSON.parse(body) as T;
    } catch {
      throw usageError(`${this.url} does not answer as Stackyard's API does.`);
    }
  }

  /** Makes a call and reads its whole body. After a temporary error, a call that is safe to repeat is tried again. */
  async text(method: string, path: string, call: Call = {}): Promise<string> {
    const safeToRepeat = method === "GET" || call.idempotencyKey !== undefined;
    let retried = 0;
    while (true) {
      try {
        const exchange = await this.open(method, path, call);
        return await exchange.text();
      } catch (error) {
        const failure = this.toApiError(error, call.signal);
        if (!safeToRepeat || !failure.temporary || retried >= this.retries) throw failure;
      }
      await pause(Math.min(longestRetryMs, firstRetryMs * retryGrowth ** retried), call.signal);
      retried++;
    }
  }

  /** Makes a call once, and leaves its body to be read. A status other than 2xx throws an `ApiError`. */
  async open(method: string, path: string, call: Call): Promise<Exchange> {
    const headers: Record<string, string> = { ...call.headers };
    // Without a token, a browser's session cookie counts.
    if (this.token) headers.authorization = `Bearer ${this.token}`;
    if (call.idempotencyKey !== undefined) headers["idempotency-key"] = call.idempotencyKey;
    if (call.body) headers["content-type"] = "application/json";
    const init = { method, headers, body: call.body && JSON.stringify(call.body), signal: call.signal };

    const exchange = new Exchange(this.urlOf(path, call.query), init, call.silenceMs ?? this.silenceMs);
    const response = await exchange.response;
    if (!response.ok) throw await this.refusalOf(response, exchange);
    return exchange;
  }

  /** Describes what a call threw. If the caller has aborted the call, this throws the signal's reason instead. */
  toApiError(error: unknown, signal?: AbortSignal): ApiError {
    signal?.throwIfAborted();
    if (error instanceof ApiError) return error;
    return new ApiError(`Cannot reach Stackyard at ${this.url}: ${reasonOf(error)}`, "unreachable", 0);
  }

  private urlOf(path: string, query: object = {}): URL {
    const url = new URL(`${this.url}/v1${path}`);
    // fetch refuses a URL that holds credentials. They have no use here, since the token takes their header.
    url.username = "";
    url.password = "";
    for (const [key, value] of Object.entries(query)) {
      if (value !== undefined) url.searchParams.set(key, String(value));
    }
    return url;
  }

  private async refusalOf(response: Response, exchange: Exchange): Promise<ApiError> {
    // A browser hides a redirect's status behind 0, which here would mean that the API is out of reach.
    if (response.type === "opaqueredirect") {
      return new ApiError(`${this.url} answered with a redirect.`, "http_error", statusFound);
    }
    let problem: Problem = {};
    if (response.headers.get("content-type")?.includes("problem+json")) {
      problem = JSON.parse(await exchange.text()) as Problem;
    } else {
      await response.body?.cancel();
    }
    const message = problem.detail ?? `${this.url} answered ${response.status} ${response.statusText}.`;
    const retryAfter = Number(response.headers.get("retry-after")) || undefined;
    return new ApiError(message, problem.code ?? "http_error", response.status, problem.issues, retryAfter);
  }
}

/** Waits, or throws the signal's reason as soon as it is aborted. */
export async function pause(ms: number, signal?: AbortSignal): Promise<void> {
  await delay(ms, { signal }).catch(() => signal?.throwIfAborted());
}

function usageError(message: string): ApiError {
  return new ApiError(message, "invalid_request", 400);
}

function reasonOf(error: unknown): string {
  const reason = messageOf(causeOf(error));
  if (reason !== "bad port") return reason;
  return "fetch refuses this port, as browsers do, because another protocol uses it. Serve the API on another port.";
}
