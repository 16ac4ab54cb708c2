// How Gitea, GitHub and GitLab each prove that a webhook's delivery is theirs.
import { createHash, createHmac, timingSafeEqual } from "node:crypto";
import type { IncomingHttpHeaders } from "node:http";

export interface Delivery {
  headers: IncomingHttpHeaders;
  /** The bytes as they came. */
  body: Buffer;
}

export function isSignedByForge(delivery: Delivery, secret: string): boolean {
  const { headers, body } = delivery;
  const signature = createHmac("sha256", secret).update(body).digest("hex");
  return (
    isSame(headers["x-hub-signature-256"], `sha256=${signature}`) ||
    isSame(headers["x-gitea-signature"], signature) ||
    isSame(headers["x-gitlab-token"], secret) ||
    hasStandardSignature(delivery, secret)
  );
}

/** GitLab's signing tokens follow the Standard Webhooks specification. */
function hasStandardSignature({ headers, body }: Delivery, secret: string): boolean {
  const { "webhook-id": id, "webhook-timestamp": timestamp, "webhook-signature": signatures } = headers;
  if (!secret.startsWith("whsec_") || typeof signatures !== "string") return false;
  const key = Buffer.from(secret.slice("whsec_".length), "base64");
  const expected = createHmac("sha256", key)
    .update(`${String(id)}.${String(timestamp)}.`)
    .update(body)
    .digest("base64");
  return signatures.split(" ").some((signature) => isSame(signature, `v1,${expected}`));
}

/** The time that it takes says nothing about `expected`. */
function isSame(given: string | string[] | undefined, expected: string): boolean {
  const hash = (text: string): Buffer => createHash("sha256").update(text).digest();
  return typeof given === "string" && timingSafeEqual(hash(given), hash(expected));
}
