import http from "node:http";
import https from "node:https";
import { text } from "node:stream/consumers";
import { messageOf } from "../model/errors.js";
import type { Surroundings } from "./exec.js";
import type { Current } from "./kubeconfig.js";
import { serverOf, signIn, type Session } from "./sign-in.js";

export interface Kind {
  apiVersion: string;
  kind: string;
  namespace?: string;
}

/** What the API server says about a kind. */
interface Discovered {
  /** The kind's name in a URL, such as `pods`. A subresource has a slash: `pods/log`. */
  name: string;
  kind: string;
  namespaced: boolean;
}

const requestTimeoutMs = 15_000;
/** After a 401 the session is kept this long, so that a credential plugin is not run for every refused request. */
const refusedSessionMs = 1_000;

/**
 * Reads objects as the plain JSON that the server sent. The Kubernetes client supplies TLS, proxies and sign-in; its
 * typed calls are not used, since they rename fields and drop the ones that they do not know.
 */
export class ClusterReader {
  private session: Promise<Session> | undefined;
  private readonly agents: http.Agent[] = [];
  private readonly kinds = new Map<string, Discovered[]>();

  constructor(
    private readonly current: Current,
    private readonly run: Surroundings,
  ) {}

  /** Gives undefined when the object, or its kind, does not exist. */
  async get<T>(object: Kind & { name: string }): Promise<T | undefined> {
    const path = await this.pathOf(object);
    if (!path) return undefined;
    return this.request<T>(`${path}/${encodeURIComponent(object.name)}`);
  }

  async list<T>(kind: Kind, labelSelector: string): Promise<T[]> {
    const path = await this.pathOf(kind);
    if (!path) return [];
    const list = await this.request<{ items?: T[] }>(`${path}?labelSelector=${encodeURIComponent(labelSelector)}`);
    return list?.items ?? [];
  }

  /** Gives undefined for a kind that the cluster does not serve. Such a kind is asked for again each time. */
  async discover({ apiVersion, kind }: Kind): Promise<Discovered | undefined> {
    const matches = (entry: Discovered): boolean => entry.kind === kind && !entry.name.includes("/");
    const known = this.kinds.get(apiVersion)?.find(matches);
    if (known) return known;
    const answer = await this.request<{ resources?: Discovered[] }>(rootOf(apiVersion));
    const served = answer?.resources ?? [];
    this.kinds.set(apiVersion, served);
    return served.find(matches);
  }

  close(): void {
    for (const agent of this.agents.splice(0)) agent.destroy();
  }

  /** The path of a kind's collection, or undefined if the cluster does not serve the kind. */
  private async pathOf(kind: Kind): Promise<string | undefined> {
    const found = await this.discover(kind);
    if (!found) return undefined;
    const root = rootOf(kind.apiVersion);
    if (!found.namespaced) return `${root}/${found.name}`;
    const namespace = kind.namespace || this.current.context.context.namespace || "default";
    return `${root}/namespaces/${encodeURIComponent(namespace)}/${found.name}`;
  }

  /** Gives undefined for a 404. Any other refusal throws an error that has the `statusCode`. */
  private async request<T>(path: string): Promise<T | undefined> {
    const session = await this.liveSession();
    const url = new URL(serverOf(this.current).replace(/\/+$/, "") + path);
    const response = await httpGet(url, { ...session.options, signal: this.run.signal });
    const body = await text(response);
    const { statusCode } = response;
    if (statusCode === 200) return parseBody(body) as T;
    if (statusCode === 404) return undefined;
    if (statusCode === 401) session.expires = Math.min(session.expires, Date.now() + refusedSessionMs);
    const isJson = body.trimStart().startsWith("{");
    const reason = isJson ? (parseBody(body) as { message?: string }).message : response.statusMessage;
    throw Object.assign(new Error(`the API server answered ${statusCode}: ${reason}`), { statusCode });
  }

  /** Concurrent requests share one sign-in. A sign-in that failed or has expired is replaced. */
  private async liveSession(): Promise<Session> {
    this.session ??= this.newSession();
    const shared = this.session;
    const session = await shared;
    if (session.expires > Date.now()) return session;
    // Another request may have replaced it while this one waited.
    if (this.session === shared) this.session = undefined;
    this.session ??= this.newSession();
    return this.session;
  }

  private async newSession(): Promise<Session> {
    try {
      const session = await signIn(this.current, this.run);
      const agent = session.options.agent as http.Agent & { keepAlive: boolean };
      agent.keepAlive = true;
      this.agents.push(agent);
      return session;
    } catch (error) {
      this.session = undefined;
      throw error;
    }
  }
}

/** Not `fetch`, which cannot use the agent that holds the kubeconfig's certificates and proxy. */
function httpGet(url: URL, options: https.RequestOptions): Promise<http.IncomingMessage> {
  const client = url.protocol === "http:" ? http : https;
  return new Promise((resolve, reject) => {
    const request = client.get(url, { ...options, timeout: requestTimeoutMs }, resolve);
    request.on("timeout", () => request.destroy(new Error(`no answer in ${requestTimeoutMs / 1000} s`)));
    request.on("error", (error) => reject(new Error(`the API server cannot be reached (${messageOf(error)})`)));
  });
}

/** The core group is served under /api, and every other group under /apis. */
function rootOf(apiVersion: string): string {
  const prefix = apiVersion.includes("/") ? "/apis" : "/api";
  return [prefix, ...apiVersion.split("/").map(encodeURIComponent)].join("/");
}

function parseBody(body: string): unknown {
  try {
    return JSON.parse(body);
  } catch {
    // The parser's own message quotes the body, which can be a Secret.
    throw new Error("the API server's answer is not JSON");
  }
}
