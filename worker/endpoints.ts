// Where notifications go, and in which form: the settings' webhooks, and the collector of traces.
import { Webhook } from "standardwebhooks";
import { StackyardError } from "../model/errors.js";
import type { Settings } from "../model/settings.js";
import { webUrlSchema, type NotificationType, type WebhookSetting } from "../model/webhooks/webhooks.js";
import { readSetting } from "../programs/files/read-value.js";
import type { Service } from "../service/service.js";
import type { Delivery } from "../store/outbox.js";
import { chatBody, type Notification } from "./chat.js";
import { traceBodies } from "./traces.js";

/** No webhook can have this name. */
const TRACES = "(traces)";

/** Slack takes one message a second, and Teams little more. */
const CHAT_GAP_MS = 1000;
/** Teams' older kind of webhook answers 200, and says in the body that it has dropped the message. */
const droppedByTeams = /delivery failed|returned HTTP error/i;
/** OTLP allows another try after these alone. */
const otlpRetryStatuses = [429, 502, 503, 504];

export interface Post {
  headers: Record<string, string>;
  body: string;
}

export interface Endpoint {
  name: string;
  /** It may hold a secret. */
  url: string;
  events?: NotificationType[];
  isChat?: boolean;
  retrySeconds: number;
  /** Set if it takes only one message in this time. */
  gapMs?: number;
  /** `answer` is the start of the response's body. What has `failed` is tried again, and what is `refused` is not. */
  judge(response: Response, answer: string): "delivered" | "failed" | "refused";
  /** The requests that deliver one notification. */
  postsOf(delivery: Delivery): Post[] | Promise<Post[]>;
}

export function openEndpoints(service: Service): Promise<Endpoint[]> {
  const { settings } = service;
  const endpoints = settings.webhooks.map((webhook) => openWebhook(webhook, settings));
  if (settings.tracing) endpoints.push(openCollector(service, settings.tracing));
  return Promise.all(endpoints);
}

async function openWebhook(webhook: WebhookSetting, settings: Settings): Promise<Endpoint> {
  const { name, format, events, retrySeconds } = webhook;
  const url = await urlOf(webhook, settings);
  const signer = await signerOf(webhook, settings);
  function postsOf({ id, body: stored }: Delivery): Post[] {
    const body = format === "json" ? stored : chatBody(format, JSON.parse(stored) as Notification, settings.publicUrl);
    if (!signer) return [{ headers: {}, body }];
    const now = new Date();
    const headers = {
      "webhook-id": id,
      "webhook-timestamp": String(Math.floor(now.getTime() / 1000)),
      "webhook-signature": signer.sign(id, now, body),
    };
    return [{ headers, body }];
  }
  const judge: Endpoint["judge"] = ({ ok }, answer) =>
    ok && !(format === "teams" && droppedByTeams.test(answer)) ? "delivered" : "failed";
  const isChat = format !== "json";
  return { name, url, events, isChat, retrySeconds, gapMs: isChat ? CHAT_GAP_MS : undefined, judge, postsOf };
}

async function urlOf({ name, url }: WebhookSetting, settings: Settings): Promise<string> {
  if (typeof url === "string") return url;
  const what = `The URL of the webhook "${name}"`;
  const text = await readSetting(url, what, settings);
  if (webUrlSchema.safeParse(text).success) return text;
  throw new StackyardError("invalid_settings", `${what} must start with http:// or https://.`);
}

async function signerOf({ name, secret }: WebhookSetting, settings: Settings): Promise<Webhook | undefined> {
  if (!secret) return undefined;
  const what = `The secret of the webhook "${name}"`;
  const text = await readSetting(secret, what, settings);
  if (/^(whsec_)?[A-Za-z0-9+/]{32,}={0,2}$/.test(text)) return new Webhook(text);
  const form = '"whsec_" and at least 24 bytes in base64: `openssl rand -base64 32`';
  throw new StackyardError("invalid_settings", `${what} must be ${form}.`);
}

async function openCollector(service: Service, tracing: NonNullable<Settings["tracing"]>): Promise<Endpoint> {
  const headers: Record<string, string> = {};
  for (const [name, source] of Object.entries(tracing.headers)) {
    const what = `The header ${name} of tracing`;
    const value = await readSetting(source, what, service.settings);
    // `fetch` would refuse it later, and quote it in the log.
    if (/[^ -~]/.test(value)) throw new StackyardError("invalid_settings", `${what} must be one line of ASCII.`);
    headers[name] = value;
  }
  return {
    name: TRACES,
    url: `${tracing.endpoint.replace(/(\/v1\/traces)?\/*$/, "")}/v1/traces`,
    events: ["deployment.finished"],
    retrySeconds: 5,
    judge({ ok, status }, answer) {
      // A collector that keeps only some of the spans answers 200 too.
      if (ok) return /"rejectedSpans":\s*"?[1-9]/.test(answer) ? "refused" : "delivered";
      return otlpRetryStatuses.includes(status) ? "failed" : "refused";
    },
    async postsOf(delivery) {
      const { data } = JSON.parse(delivery.body) as { data: { id: string } };
      const bodies = await traceBodies(service, data.id);
      return bodies.map((body) => ({ headers, body }));
    },
  };
}
