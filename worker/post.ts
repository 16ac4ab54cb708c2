// Sends one request to a webhook, a chat or a collector of traces, and says what became of it.
import { unescape } from "node:querystring";
import { causeOf, messageOf } from "../model/errors.js";
import { Masker } from "../model/text/mask.js";
import { excerpt } from "../model/text/printable.js";
import { retryTimeOf } from "../network/retry-after.js";
import type { Endpoint, Post } from "./endpoints.js";

export const POST_TIMEOUT_MS = 15_000;
const LONGEST_ANSWER = 300;

export interface Problem {
  message: string;
  /** The same request would be refused again. */
  isFinal?: boolean;
  /** The receiver has asked for a pause until then. */
  retryAt?: number;
}

/** Undefined if it was delivered. */
export async function post(endpoint: Endpoint, { body, headers: own }: Post): Promise<Problem | undefined> {
  const { url, login } = splitLogin(endpoint.url);
  const headers = { "content-type": "application/json", ...login, ...own };
  // The URL may hold a secret, and an error page may quote it or the headers.
  const masker = new Masker([url.href, url.pathname, url.search, ...Object.values({ ...login, ...own })]);
  try {
    const signal = AbortSignal.timeout(POST_TIMEOUT_MS);
    const response = await fetch(url, { method: "POST", headers, body, redirect: "manual", signal });
    const answer = await firstPartOf(response);
    const verdict = endpoint.judge(response, answer);
    if (verdict === "delivered") return undefined;
    const message = `it answered ${response.status} ${excerpt(masker.text(answer), LONGEST_ANSWER)}`.trim();
    return { message, isFinal: verdict === "refused", retryAt: retryTimeOf(response.headers) };
  } catch (error) {
    return { message: masker.text(messageOf(causeOf(error))) };
  }
}

/** `fetch` refuses a URL that has a user name or a password. */
function splitLogin(address: string): { url: URL; login: Record<string, string> } {
  const url = new URL(address);
  if (!url.username && !url.password) return { url, login: {} };
  const pair = `${unescape(url.username)}:${unescape(url.password)}`;
  [url.username, url.password] = ["", ""];
  return { url, login: { authorization: `Basic ${Buffer.from(pair).toString("base64")}` } };
}

/** An answer of any length may come, and its start is enough. */
async function firstPartOf({ body }: Response): Promise<string> {
  for await (const part of (body ?? []) as AsyncIterable<Uint8Array>) return Buffer.from(part).toString();
  return "";
}
