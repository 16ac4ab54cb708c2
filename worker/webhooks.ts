import { Webhook } from "standardwebhooks";
import { messageOf, StackyardError } from "../model/errors.js";
import type { Settings } from "../model/settings.js";
import { readSetting } from "../service/read-value.js";
import type { Service } from "../service/service.js";
import { distributeNotifications, pruneOutbox, renewSubscriptions } from "../service/subscriptions.js";
import { leaseDeliveries, settleDelivery, type Delivery } from "../store/outbox.js";
import { repeat } from "../service/repeat.js";

const POLL_MS: number = 500;
const RENEW_MS: number = 60_000;
const TIMEOUT_MS: number = 15_000;
const LONGEST_PAUSE_MS: number = 3_600_000;
/** With the default pauses, this many tries take about three days. */
const ATTEMPTS: number = 80;
/** When this many notifications were waiting, there are probably more. */
const BACKLOG: number = 100;

type WebhookSetting = Settings["webhooks"][number];
export type Endpoint = WebhookSetting & { signer: Webhook };

export function openEndpoints(settings: Settings): Promise<Endpoint[]> {
  return Promise.all(settings.webhooks.map((webhook) => openEndpoint(webhook, settings)));
}

async function openEndpoint(webhook: WebhookSetting, settings: Settings): Promise<Endpoint> {
  const what = `The secret of the webhook "${webhook.name}"`;
  const secret = await readSetting(webhook.secret, what, settings);
  if (/^(whsec_)?[A-Za-z0-9+/]{32,}={0,2}$/.test(secret)) return { ...webhook, signer: new Webhook(secret) };
  const form = '"whsec_" and at least 24 bytes in base64: `openssl rand -base64 32`';
  throw new StackyardError("invalid_settings", `${what} must be ${form}.`);
}

/** Delivers from the store's outbox. Each endpoint has a loop of its own, so a dead receiver delays nothing else. */
export async function deliverWebhooks(service: Service, endpoints: Endpoint[], signal: AbortSignal): Promise<void> {
  const { store, settings, log } = service;
  const schedule = { name: "webhooks", periodMs: POLL_MS, log, signal };
  let renewedAt = 0;
  const distribute = async (): Promise<boolean> => {
    // This worker's own webhooks are on record before it drops or distributes anything.
    if (Date.now() - renewedAt > RENEW_MS) {
      await renewSubscriptions(store.db, settings.webhooks);
      await pruneOutbox(store.db);
      renewedAt = Date.now();
    }
    return (await distributeNotifications(store.db)) >= BACKLOG;
  };
  await Promise.all([
    repeat(schedule, distribute),
    ...endpoints.map((endpoint) => repeat(schedule, () => deliverDue(service, endpoint))),
  ]);
}

/** Returns whether any delivery succeeded. */
async function deliverDue(service: Service, endpoint: Endpoint): Promise<boolean> {
  const due = await leaseDeliveries(service.store.db, endpoint.name, 2 * TIMEOUT_MS);
  const delivered = await Promise.all(due.map((delivery) => deliver(service, endpoint, delivery)));
  return delivered.includes(true);
}

async function deliver({ store, log }: Service, endpoint: Endpoint, delivery: Delivery): Promise<boolean> {
  const { id, attempts } = delivery;
  const problem = await post(endpoint, delivery);
  const about = { webhook: endpoint.name, message: id, attempts };
  if (problem !== undefined && attempts < ATTEMPTS) {
    log.warn(about, `not delivered: ${problem}`);
    const pauseMs = Math.min(LONGEST_PAUSE_MS, endpoint.retrySeconds * 1000 * 2 ** (attempts - 1));
    await settleDelivery(store.db, delivery, Math.round(Date.now() + pauseMs));
    return false;
  }
  if (problem !== undefined) log.error(about, `given up: ${problem}`);
  await settleDelivery(store.db, delivery);
  return problem === undefined;
}

/** Returns what went wrong, if anything did. */
async function post(endpoint: Endpoint, { id, body }: Delivery): Promise<string | undefined> {
  const now = new Date();
  const headers = {
    "content-type": "application/json",
    "webhook-id": id,
    "webhook-timestamp": String(Math.floor(now.getTime() / 1000)),
    "webhook-signature": endpoint.signer.sign(id, now, body),
  };
  try {
    const signal = AbortSignal.timeout(TIMEOUT_MS);
    const response = await fetch(endpoint.url, { method: "POST", headers, body, redirect: "manual", signal });
    await response.body?.cancel();
    return response.ok ? undefined : `it answered ${response.status}`;
  } catch (error) {
    const cause = error instanceof Error && error.cause ? error.cause : error;
    // The URL may hold a secret.
    return messageOf(cause).replaceAll(endpoint.url, endpoint.name);
  }
}
