// The two public documents by which a cloud checks a run's token.
import type { JWK } from "jose";
import { subjectParts } from "../../model/credentials/federation.js";
import { StackyardError } from "../../model/errors.js";
import type { Settings } from "../../model/settings.js";
import type { Service } from "../service.js";
import { ALGORITHM, publishedKeys } from "./keys.js";

export const DISCOVERY_PATH = "/.well-known/openid-configuration";
export const KEYS_PATH = "/.well-known/jwks.json";

export function issuerUrlOf({ issuer, publicUrl }: Settings): string {
  const url = issuer.url ?? publicUrl;
  if (url === undefined)
    throw new StackyardError(
      "not_found",
      "Stackyard issues tokens for clouds only when its settings have a publicUrl.",
    );
  return url;
}

export function discoveryDocument({ settings }: Service): object {
  const issuer = issuerUrlOf(settings);
  return {
    issuer,
    jwks_uri: issuer + KEYS_PATH,
    response_types_supported: ["id_token"],
    subject_types_supported: ["public"],
    id_token_signing_alg_values_supported: [ALGORITHM],
    scopes_supported: ["openid"],
    claims_supported: [
      "iss",
      "sub",
      "aud",
      "iat",
      "nbf",
      "exp",
      "jti",
      ...subjectParts,
      "deployment",
      "program",
      "version",
    ],
  };
}

export async function keysDocument(service: Service): Promise<{ keys: JWK[] }> {
  issuerUrlOf(service.settings);
  return { keys: (await publishedKeys(service)).map((row) => row.public_key) };
}
