// Signs a run's tokens. A runner has no key and must not need its worker, so it is given the later tokens in advance.
import { importJWK, SignJWT } from "jose";
import { randomUUID } from "node:crypto";
import {
  LONGEST_TOKEN_SECONDS,
  subjectOf,
  type Renewal,
  type RunClaims,
  type TokenOrder,
} from "../../model/credentials/federation.js";
import { StackyardError } from "../../model/errors.js";
import type { Service } from "../service.js";
import { issuerUrlOf } from "./documents.js";
import { ALGORITHM, currentPrivateKey } from "./keys.js";

/** A cloud's clock may be a little behind. */
const BACKDATED_SECONDS = 30;
/** For one profile and one run. The tokens of a very long run last longer instead. */
const MOST_RENEWALS = 2000;

/** What the tokens of one run say. */
interface RunSubject extends Omit<RunClaims, "profile"> {
  deployment?: string;
  program?: string;
  version?: string;
}

/** For each order, a token for now, and a new one whenever the last is half spent, for `durationMs`. */
export async function signRunTokens(
  service: Service,
  orders: TokenOrder[],
  run: RunSubject,
  durationMs: number,
): Promise<Renewal[]> {
  if (orders.length === 0) return [];
  const { id, key } = await currentPrivateKey(service);
  const privateKey = await importJWK(key, ALGORITHM);
  const start = Date.now();
  const renewals: Renewal[] = [];
  for (const order of orders) {
    const claims = {
      ...run,
      profile: order.profile,
      iss: issuerUrlOf(service.settings),
      aud: order.audience,
      sub: checkedSubject(order, run),
    };
    const periodMs = lifetimeMsOf(order, durationMs) / 2;
    for (let from = start; from <= start + durationMs; from += periodMs) {
      const issued = Math.floor(from / 1000) - BACKDATED_SECONDS;
      const expires = Math.min(Math.ceil((from + 2 * periodMs) / 1000), issued + LONGEST_TOKEN_SECONDS);
      const times = { iat: issued, nbf: issued, exp: expires };
      const unsigned = new SignJWT({ ...claims, ...times, jti: randomUUID() });
      const token = await unsigned.setProtectedHeader({ alg: ALGORITHM, typ: "JWT", kid: id }).sign(privateKey);
      renewals.push({ path: order.path, from, token });
    }
  }
  return renewals;
}

function lifetimeMsOf({ lifetimeSeconds, outlastsRun }: TokenOrder, durationMs: number): number {
  const leastMs = outlastsRun ? durationMs : (2 * durationMs) / MOST_RENEWALS;
  return Math.min(Math.max(lifetimeSeconds * 1000, leastMs), LONGEST_TOKEN_SECONDS * 1000);
}

function checkedSubject({ profile, subject: form, longestSubject }: TokenOrder, run: RunSubject): string {
  const subject = subjectOf(form, { ...run, profile });
  if (subject.length <= longestSubject) return subject;
  const problem = `the subject ${subject} is longer than the ${longestSubject} characters that its cloud takes`;
  throw new StackyardError("credentials", `Profile "${profile}": ${problem}. Give it a shorter oidc.subject.`);
}
