import { readFile } from "node:fs/promises";
import http from "node:http";
import https from "node:https";
import { text } from "node:stream/consumers";
import { messageOf } from "../../../model/errors.js";
import { execCredential, type Surroundings } from "./exec.js";
import type { Current } from "./kubeconfig.js";

export type { Surroundings };

export interface Kind {
  apiVersion: string;
  kind: string;
  namespace?: string;
}

interface Discovered {
  name: string;
  kind: string;
  namespaced: boolean;
}

interface Session {
  options: https.RequestOptions;
  expires: number;
}

const requestTimeoutMs = 15_000;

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

  /** Undefined when the object, or its kind, does not exist. */
  async get<T>(object: Kind & { name: string }): Promise<T | undefined> {
    const path = await this.pathOf(object);
    return path ? this.request<T>(`${path}/${encodeURIComponent(object.name)}`) : undefined;
  }

  async list<T>(kind: Kind, labelSelector: string): Promise<T[]> {
    const path = await this.pathOf(kind);
    const query = `?labelSelector=${encodeURIComponent(labelSelector)}`;
    return (path ? await this.request<{ items?: T[] }>(path + query) : undefined)?.items ?? [];
  }

  /** Undefined for a kind that the cluster does not serve. */
  async discover({ apiVersion, kind }: Kind): Promise<Discovered | undefined> {
    const find = (): Discovered | undefined =>
      this.kinds.get(apiVersion)?.find((entry) => entry.kind === kind && !entry.name.includes("/"));
    if (!find()) {
      const found = await this.request<{ resources?: Discovered[] }>(rootOf(apiVersion));
      this.kinds.set(apiVersion, found?.resources ?? []);
    }
    return find();
  }

  close(): void {
    for (const agent of this.agents.splice(0)) agent.destroy();
  }

  private async pathOf(kind: Kind): Promise<string | undefined> {
    const found = await this.discover(kind);
    const namespace = encodeURIComponent(kind.namespace || this.current.context.context.namespace || "default");
    return found && `${rootOf(kind.apiVersion)}${found.namespaced ? `/namespaces/${namespace}` : ""}/${found.name}`;
  }

  private async request<T>(path: string): Promise<T | undefined> {
    const session = await this.signIn();
    const url = new URL(this.server.replace(/\/+$/, "") + path);
    const response = await new Promise<http.IncomingMessage>((resolve, reject) => {
      const options = { ...session.options, timeout: requestTimeoutMs, signal: this.run.signal };
      const request = (url.protocol === "http:" ? http : https).get(url, options, resolve);
      request.on("timeout", () => request.destroy(new Error(`no answer in ${requestTimeoutMs / 1000} s`)));
      request.on("error", (error) => reject(new Error(`the API server cannot be reached (${messageOf(error)})`)));
    });
    const body = await text(response);
    const { statusCode } = response;
    if (statusCode === 200) return parseBody(body) as T;
    if (statusCode === 404) return undefined;
    if (statusCode === 401) session.expires = Math.min(session.expires, Date.now() + 1_000);
    const said = /^\s*\{/.test(body) ? (parseBody(body) as { message?: string }).message : response.statusMessage;
    throw Object.assign(new Error(`the API server answered ${statusCode}: ${said}`), { statusCode });
  }

  private get server(): string {
    const server = this.current.cluster.cluster.server ?? "";
    return server.includes("://") ? server : `https://${server}`;
  }

  /** Requests at one moment share one sign-in. One that failed or expired is made again. */
  private async signIn(): Promise<Session> {
    const attempt = (this.session ??= this.newSession());
    const forget = (): void => void (this.session === attempt && (this.session = undefined));
    const session = await attempt.catch((error: unknown) => {
      forget();
      throw error;
    });
    if (session.expires > Date.now()) return session;
    forget();
    return (this.session ??= this.newSession());
  }

  private async newSession(): Promise<Session> {
    const { exec, tokenFile, "auth-provider": legacy, ...user } = this.current.user?.user ?? {};
    let expires = Date.now() + 10 * 60_000;
    if (typeof tokenFile === "string" && tokenFile) user.token = (await readFile(tokenFile, "utf8")).trim();
    // Of the old auth providers only OIDC is left in Kubernetes. The library would run commands for the others.
    if ((legacy as { name?: string } | undefined)?.name === "oidc") user["auth-provider"] = legacy;
    if (exec && !user.token) {
      const credential = await execCredential(exec, this.current.cluster, this.run);
      user.token = credential.token;
      if (credential.clientCertificateData && credential.clientKeyData) {
        user["client-certificate-data"] = Buffer.from(credential.clientCertificateData).toString("base64");
        user["client-key-data"] = Buffer.from(credential.clientKeyData).toString("base64");
      }
      expires = Math.min(expires, Date.parse(credential.expirationTimestamp ?? "") || expires);
    }

    // Slow to load, and most stacks have nothing to watch.
    const { KubeConfig } = await import("@kubernetes/client-node");
    const config = new KubeConfig();
    // The library refuses plain HTTP, as from `kubectl proxy`, without this flag, which means nothing there.
    const plain = this.server.startsWith("http:") && { "insecure-skip-tls-verify": true };
    config.loadFromString(
      JSON.stringify({
        clusters: [{ name: "it", cluster: { ...this.current.cluster.cluster, server: this.server, ...plain } }],
        users: [{ name: "it", user }],
        contexts: [{ name: "it", context: { cluster: "it", user: "it" } }],
        "current-context": "it",
      }),
    );
    const options: https.RequestOptions = { headers: { accept: "application/json" } };
    await config.applyToHTTPSOptions(options);
    this.agents.push(Object.assign(options.agent as http.Agent, { keepAlive: true }));
    return { options, expires };
  }
}

function rootOf(apiVersion: string): string {
  return `/${apiVersion.includes("/") ? "apis" : "api"}/${apiVersion.split("/").map(encodeURIComponent).join("/")}`;
}

function parseBody(body: string): unknown {
  try {
    return JSON.parse(body);
  } catch {
    // The parser's own message quotes the body, which can be a Secret.
    throw new Error("the API server's answer is not JSON");
  }
}
