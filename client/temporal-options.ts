import { readFileSync } from "node:fs";
import type { TLSConfig } from "@temporalio/client";
import { messageOf, StackyardError } from "../model/errors.js";
import type { Settings } from "../model/settings.js";

export interface TemporalOptions {
  address: string;
  apiKey?: string;
  tls: TLSConfig | false;
}

/**
 * Temporal's standard variables. `@temporalio/envconfig` reads the same ones, but is not to be had at the version of
 * the other packages.
 */
export function temporalOptions({ env, temporal }: Settings): TemporalOptions {
  const pem = (name: string): Buffer | undefined => {
    const [data, path] = [env[`TEMPORAL_TLS_${name}_DATA`], env[`TEMPORAL_TLS_${name}_PATH`]];
    try {
      return data ? Buffer.from(data) : path ? readFileSync(path) : undefined;
    } catch (error) {
      throw new StackyardError("invalid_settings", `TEMPORAL_TLS_${name}_PATH: ${messageOf(error)}`);
    }
  };
  const [crt, key, serverRootCACertificate] = [pem("CLIENT_CERT"), pem("CLIENT_KEY"), pem("SERVER_CA_CERT")];
  if (!crt !== !key)
    throw new StackyardError("invalid_settings", "Temporal's client certificate and its key go together: set both.");
  const [apiKey, serverNameOverride] = [env.TEMPORAL_API_KEY || undefined, env.TEMPORAL_TLS_SERVER_NAME || undefined];
  const implied = Boolean(apiKey ?? crt ?? serverRootCACertificate ?? serverNameOverride);
  const secure = env.TEMPORAL_TLS ? !/^(false|0)$/i.test(env.TEMPORAL_TLS) : implied;
  const tls = { serverNameOverride, serverRootCACertificate, clientCertPair: crt && key && { crt, key } };
  return { address: temporal.address, apiKey, tls: secure && tls };
}
