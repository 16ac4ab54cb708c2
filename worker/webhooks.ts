import { Webhook } from "standardwebhooks";
import { readValue, type Services } from "../client/services.js";
import { messageOf, StackyardError } from "../model/errors.js";
import type { Settings } from "../model/settings.js";
import { fanOut, leaseDeliveries, settleDelivery, type Delivery } from "../store/outbox.js";
import { repeat } from "./repeat.js";

const POLL_MS: number = 500;
const TIMEOUT_MS: number = 15_000;
const LONGEST_PAUSE_MS: number = 3_600_000;
/** With the default pauses, about three days. */
const ATTEMPTS: number = 80;

export type Endpoint = Settings["webhooks"][number] & { signer: Webhook };

export async function openEndpoints(settings: Settings): Promise<Endpoint[]> {
  const open = async (webhook: Settings["webhooks"][number]): Promise<Endpoint> => {
    const what = `The secret of the webhook "${webhook.name}"`;
    const secret = await readValue(webhook.secret, what, settings);
    if (/^(whsec_)?[A-Za-z0-9+/]{32,}={0,2}$/.test(secret)) return { ...webhook, signer: new Webhook(secret) };
    throw new StackyardError(
      "invalid_settings",
      `${what} must be "whsec_" and at least 24 bytes in base64: \`openssl rand -base64 32\`.`,
    );
  };
  return Promise.all(settings.webhooks.map(open));
}

/** Delivers from the store's outbox, apart from any workflow and one loop an endpoint, so a dead receiver delays nothing. */
export async function deliverWebhooks(services: Services, endpoints: Endpoint[], signal: AbortSignal): Promise<void> {
  const { store, log } = services;
  const chore = { name: "webhooks", periodMs: POLL_MS, log, signal };
  const wanting = (type: string): string[] =>
    endpoints.filter(({ events }) => events?.some((e) => e === type) ?? true).map(({ name }) => name);
  await Promise.all([
    repeat(chore, async () => (await fanOut(store.db, wanting)) >= 100),
    ...endpoints.map((endpoint) =>
      repeat(chore, async () => {
        const due = await leaseDeliveries(store.db, endpoint.name, 2 * TIMEOUT_MS);
        const delivered = await Promise.all(due.map((delivery) => deliver(services, endpoint, delivery)));
        return delivered.includes(true);
      }),
    ),
  ]);
}

async function deliver({ store, log }: Services, endpoint: Endpoint, delivery: Delivery): Promise<boolean> {
  const { id, body, attempts } = delivery;
  const now = new Date();
  const headers = {
    "content-type": "application/json",
    "webhook-id": id,
    "webhook-timestamp": String(Math.floor(now.getTime() / 1000)),
    "webhook-signature": endpoint.signer.sign(id, now, body),
  };
  let failure: string | undefined;
  try {
    const response = await fetch(endpoint.url, {
      method: "POST",
      headers,
      body,
      redirect: "manual",
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    await response.body?.cancel();
    if (!response.ok) failure = `it answered ${response.status}`;
  } catch (error) {
    failure = messageOf(error instanceof Error && error.cause ? error.cause : error).replaceAll(
      endpoint.url,
      endpoint.name,
    );
  }
  const again = failure !== undefined && attempts < ATTEMPTS;
  if (failure)
    log[again ? "warn" : "error"](
      { webhook: endpoint.name, message: id, attempts },
      `${again ? "not delivered" : "given up"}: ${failure}`,
    );
  const pauseMs = Math.min(LONGEST_PAUSE_MS, endpoint.retrySeconds * 1000 * 2 ** (attempts - 1));
  await settleDelivery(store.db, delivery, again ? Math.round(Date.now() + pauseMs) : undefined);
  return failure === undefined;
}
