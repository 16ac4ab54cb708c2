// The HTTP that the three forges have in common.
import { z } from "zod";
import { messageOf } from "../../model/errors.js";
import { excerpt } from "../../model/text/printable.js";
import { withTimeout } from "../../network/request.js";
import { ForgeError } from "./forge.js";
import { noteAnswer, RateLimitError, waitToWrite, type Pace } from "./pace.js";

export const FORGE_TIMEOUT_MS = 20_000;
const LONGEST_MESSAGE = 300;

export interface ForgeAccess {
  /** It is called for each request, since an app's token lasts only an hour. */
  token(): Promise<string>;
  pace: Pace;
  signal: AbortSignal;
}

/** The part of a forge's API that belongs to one repository. Paths start from `repositoryPath`. */
export class RepositoryApi {
  constructor(
    private readonly root: string,
    private readonly repositoryPath: string,
    private readonly access: ForgeAccess,
    private readonly writeGapMs: number,
  ) {}

  async call<T>(method: string, path: string, answer: z.ZodType<T>, body?: object): Promise<T> {
    return (await this.send(method, this.repositoryPath + path, answer, body)).value;
  }

  /** `path` has a query. The next page's address is made here, so that the token goes to no address that an answer names. */
  async *list<T>(path: string, item: z.ZodType<T>): AsyncGenerator<T> {
    for (let page = 1, hasMore = true; hasMore; page++) {
      const { value, headers } = await this.send("GET", `${this.repositoryPath}${path}&page=${page}`, item.array());
      yield* value;
      hasMore = value.length > 0 && /rel="next"/.test(headers.get("link") ?? "");
    }
  }

  /** The ID of the token's account. */
  async ownAccount(): Promise<number> {
    return (await this.send("GET", "/user", z.object({ id: z.number() }))).value.id;
  }

  private async send<T>(
    method: string,
    path: string,
    answer: z.ZodType<T>,
    body?: object,
  ): Promise<{ value: T; headers: Headers }> {
    const { pace, signal } = this.access;
    if (Date.now() < pace.pausedUntil) throw new RateLimitError(pace);
    const authorization = `Bearer ${await this.access.token()}`;
    if (body) await waitToWrite(pace, this.writeGapMs, signal);

    const what = `${method} ${this.root}${path}`;
    const headers = { authorization, "content-type": "application/json", "user-agent": "stackyard" };
    const request = { method, headers, body: body && JSON.stringify(body), redirect: "manual" } as const;
    const { response, text } = await withTimeout(FORGE_TIMEOUT_MS / 1000, signal, async (limited) => {
      const response = await fetch(this.root + path, { ...request, signal: limited }).catch((error: Error) => {
        throw new ForgeError(`${what} failed: ${messageOf(error.cause ?? error)}`);
      });
      if (body) pace.lastWriteAt = Date.now();
      return { response, text: await response.text() };
    });
    const { ok, status } = response;
    noteAnswer(pace, response, text);
    const refusal = new ForgeError(
      `${what} was answered with ${status}: ${excerpt(text.trim(), LONGEST_MESSAGE)}`,
      status,
    );
    if (!ok) throw refusal;
    try {
      return { value: answer.parse(JSON.parse(text)), headers: response.headers };
    } catch {
      throw refusal;
    }
  }
}
