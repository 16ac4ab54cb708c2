// Recognises a provider's answer that it gets too many requests.
import type { Failure } from "../deployments/deployment.js";

/** A bare "throttl" is not enough, since resources and their settings have such names too. */
const throttlingTexts = [
  /too ?many ?requests|\brate exceeded|rate[ _-]?limit[ _-]?(exceeded|reached)|RequestLimitExceeded|\bSlowDown\b/i,
  /\bThrottling( ?Exception|:)|Throttled(Exception)?\b|\b(is|was|were|been|being) (throttled|rate[ -]limited)/,
  /exceeded (a secondary|the|its|your) rate limit|rate limiter Wait returned an error/i,
  // Google Cloud answers 403 when a quota of requests has run out. A quota of things, such as CPUs, does not come back.
  /Quota exceeded for quota .{0,200}\bper (second|minute|100 seconds)/i,
  // A number counts only beside a word that makes it an HTTP status.
  /(status|code|error|HTTP|response)\W{1,3}429\b|\b429 HTTP/i,
];

export function isThrottling(text: string): boolean {
  return throttlingTexts.some((pattern) => pattern.test(text));
}

/** The codes of the errors that can hold a provider's answer. A program gets one when it calls a provider's function. */
const providerCodes = ["resource_failed", "program_failed", "engine_failed", "transient"];

/** Whether throttling is all that went wrong. */
export function isThrottled({ code, message, resources }: Failure): boolean {
  const texts = resources.length > 0 ? resources.map((resource) => resource.message) : [message];
  return providerCodes.includes(code) && texts.every(isThrottling);
}
