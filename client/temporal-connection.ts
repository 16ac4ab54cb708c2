// How to reach Temporal's server: its address, TLS and proxy.
import { Connection, type TLSConfig } from "@temporalio/client";
import type { NativeConnectionOptions } from "@temporalio/worker";
import { readFileSync } from "node:fs";
import { messageOf, StackyardError } from "../model/errors.js";
import type { Settings } from "../model/settings.js";
import { proxyFor } from "../network/proxy.js";

/** A connection to Temporal's server, which is opened at its first call. */
export function connectionTo(settings: Settings): Connection {
  const channelArgs = { "grpc.max_reconnect_backoff_ms": 2000, "grpc.enable_http_proxy": proxyOf(settings) ? 1 : 0 };
  return Connection.lazy({ ...temporalOptions(settings), channelArgs });
}

/** A worker polls on a connection of its own, which reads no variables. */
export function workerConnectionTo(settings: Settings): NativeConnectionOptions {
  const url = proxyOf(settings);
  if (!url) return temporalOptions(settings);
  const [username, password] = [decodeURIComponent(url.username), decodeURIComponent(url.password)];
  const basicAuth = username ? { username, password } : undefined;
  const targetHost = `${url.hostname}:${url.port || 80}`;
  return { ...temporalOptions(settings), proxy: { type: "http-connect", targetHost, basicAuth } };
}

/** gRPC has variables of its own, reads only the lower-case ones, and knows only proxies that speak plain HTTP. */
function proxyOf({ env, temporal }: Settings): URL | undefined {
  const proxy = env.grpc_proxy || env.https_proxy || env.http_proxy;
  const server = `https://${temporal.address}`;
  if (!proxy?.startsWith("http://") || !URL.canParse(server)) return undefined;
  const exempt = env.no_grpc_proxy || env.no_proxy;
  return proxyFor(new URL(server), { https_proxy: proxy, no_proxy: exempt });
}

/**
 * Reads Temporal's standard environment variables. `@temporalio/envconfig` does the same, but has no version that
 * matches the other Temporal packages.
 */
function temporalOptions({ env, temporal }: Settings): { address: string; apiKey?: string; tls: TLSConfig | false } {
  const crt = readPem(env, "CLIENT_CERT");
  const key = readPem(env, "CLIENT_KEY");
  if (Boolean(crt) !== Boolean(key)) {
    throw new StackyardError("invalid_settings", "Temporal's client certificate and its key go together: set both.");
  }
  const tls: TLSConfig = {
    serverNameOverride: env.TEMPORAL_TLS_SERVER_NAME || undefined,
    serverRootCACertificate: readPem(env, "SERVER_CA_CERT"),
    clientCertPair: crt && key ? { crt, key } : undefined,
  };
  const apiKey = env.TEMPORAL_API_KEY || undefined;
  // Any key, certificate or name turns TLS on, unless TEMPORAL_TLS says otherwise.
  const implied = apiKey !== undefined || Object.values(tls).some((value) => value !== undefined);
  const useTls = env.TEMPORAL_TLS ? !/^(false|0)$/i.test(env.TEMPORAL_TLS) : implied;
  return { address: temporal.address, apiKey, tls: useTls ? tls : false };
}

function readPem(env: Settings["env"], name: string): Buffer | undefined {
  const data = env[`TEMPORAL_TLS_${name}_DATA`];
  const path = env[`TEMPORAL_TLS_${name}_PATH`];
  if (data) return Buffer.from(data);
  try {
    return path ? readFileSync(path) : undefined;
  } catch (error) {
    throw new StackyardError("invalid_settings", `TEMPORAL_TLS_${name}_PATH: ${messageOf(error)}`);
  }
}
