// A CI job trades the OIDC token that its own system gave it for a short-lived one of Stackyard's.
import { minBy, pick } from "es-toolkit";
import { createRemoteJWKSet, decodeJwt, errors, jwtVerify, type JWTPayload, type JWTVerifyGetKey } from "jose";
import { StackyardError } from "../../model/errors.js";
import type { NewToken } from "../../model/identity/identity.js";
import type { CiRule } from "../../model/identity/settings.js";
import { startOf } from "../../model/text/printable.js";
import { audit } from "../audit/record.js";
import type { Service } from "../service.js";
import { transact } from "../transaction.js";
import { holderOf, issueToken, KnownCallerError } from "./credentials.js";
import { CLOCK_TOLERANCE_SECONDS, discover, isSameUrl, providerUnavailable, TIMEOUT_SECONDS } from "./discovery.js";

const MINUTE_MS = 60_000;

/** The claims in which GitHub and GitLab name the person who started a job. */
const personClaims = ["actor", "user_login"];
/** These go into the audit log. */
const recordedClaims = [
  ...personClaims,
  ...["iss", "sub", "ref", "sha", "repository", "workflow_ref", "run_id", "project_path", "pipeline_id", "job_id"],
];

/** The errors of `jose` that mean that the issuer's keys could not be fetched. It has no code for a bad status. */
const keyFetchErrors = ["ERR_JOSE_GENERIC", "ERR_JWKS_TIMEOUT", "ERR_JWKS_INVALID"];
const LONGEST_CLAIM_SHOWN = 300;

/** The keys of the issuers that the rules name, once they have been needed. No other issuer is ever contacted. */
export type IssuerKeys = Map<string, JWTVerifyGetKey>;

async function discoverKeys(issuer: string): Promise<JWTVerifyGetKey> {
  const url = URL.parse((await discover(issuer)).jwks_uri ?? "");
  if (!url) throw providerUnavailable(issuer, "its discovery document has no jwks_uri");
  return createRemoteJWKSet(url, { timeoutDuration: TIMEOUT_SECONDS * 1000 });
}

/** The first rule that fits decides the rights. */
export async function tradeCiToken(
  service: Service,
  issuers: IssuerKeys,
  idToken: string,
  address: string,
): Promise<NewToken> {
  const { ciRules, publicUrl } = service.settings;
  const claims = await verify(ciRules, issuers, idToken);
  const person = personClaims.map((claim) => claims[claim]).find((name) => typeof name === "string");
  const rules = ciRules.filter(({ issuer }) => isSameUrl(issuer, String(claims.iss)));
  const rule = rules.find((candidate) => misfitsOf(candidate, claims, publicUrl).length === 0);
  if (!rule) {
    const caller = { kind: "job" as const, name: shownClaim(claims.sub), grants: [] };
    throw new KnownCallerError("forbidden", caller, whyNoRuleFits(rules, claims, publicUrl));
  }

  return transact(service, async ({ db }) => {
    const { row, shown } = await issueToken(db, {
      kind: "job",
      name: person ? `${rule.name} (${startOf(person, 100)})` : rule.name,
      owner: { id: `ci ${rule.name}`, name: rule.name },
      grant: pick(rule, ["scopes", "projects", "profiles", "selector", "programs", "newStacks"]),
      expiresAt: Date.now() + rule.minutes * MINUTE_MS,
    });
    const details = pick(claims, [...recordedClaims, ...Object.keys(rule.claims)]);
    await audit(db, { ...holderOf(row), address }, { action: "token.trade", target: row.id, details });
    return shown;
  });
}

async function verify(rules: CiRule[], issuers: IssuerKeys, idToken: string): Promise<JWTPayload> {
  const refusal = (why: string): StackyardError => new StackyardError("unauthorized", `The job's token ${why}.`);
  let issuer: string | undefined;
  try {
    const { iss } = decodeJwt(idToken);
    issuer = rules.find((rule) => isSameUrl(rule.issuer, String(iss)))?.issuer;
    if (issuer === undefined) throw refusal(`is from an issuer that no CI rule names: ${shownClaim(iss)}`);
    const keys = issuers.get(issuer) ?? (await discoverKeys(issuer));
    issuers.set(issuer, keys);
    const options = { requiredClaims: ["exp", "sub"], clockTolerance: CLOCK_TOLERANCE_SECONDS };
    return (await jwtVerify(idToken, keys, options)).payload;
  } catch (error) {
    if (error instanceof StackyardError) throw error;
    const isAboutToken = error instanceof errors.JOSEError && !keyFetchErrors.includes(error.code);
    throw isAboutToken ? refusal(`is not valid: ${error.message}`) : providerUnavailable(String(issuer), error);
  }
}

/** The names of the token's claims that keep the rule from fitting. */
function misfitsOf(rule: CiRule, claims: JWTPayload, publicUrl: string | undefined): string[] {
  const wanted = rule.audience ?? publicUrl;
  const isForUs = wanted && [claims.aud ?? []].flat().some((audience) => isSameUrl(String(audience), wanted));
  // One issuer writes an ID as a number, and another as text.
  const holds = (claim: string, allowed: string | string[]): boolean =>
    ["string", "number", "boolean"].includes(typeof claims[claim]) && [allowed].flat().includes(String(claims[claim]));
  const misfits = Object.entries(rule.claims).flatMap(([claim, allowed]) => (holds(claim, allowed) ? [] : claim));
  return isForUs ? misfits : ["aud", ...misfits];
}

/** Anyone can get a token from a public issuer, so this shows the token's own values, and none of a rule's. */
function whyNoRuleFits(rules: CiRule[], claims: JWTPayload, publicUrl: string | undefined): string {
  const misfits = rules.map((rule) => misfitsOf(rule, claims, publicUrl));
  const fewest = minBy(misfits, (names) => names.length) ?? [];
  const values = fewest.map((claim) => `${claim} (${shownClaim(claims[claim])})`).join(", ");
  return `No CI rule fits the job ${shownClaim(claims.sub)}. The closest does not accept its ${values}.`;
}

function shownClaim(value: unknown): string {
  return startOf(typeof value === "string" ? value : (JSON.stringify(value) ?? "missing"), LONGEST_CLAIM_SHOWN);
}
