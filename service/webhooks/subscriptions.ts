// Which webhook wants which notifications. Workers record their own webhooks in the store, so one whose settings lack
// a webhook still knows of it, and leaves its deliveries for a worker that has it.
import { DAY_MS } from "../../model/limits.js";
import type { NotificationType } from "../../model/webhooks/webhooks.js";
import { deleteStrayDeliveries, fanOut } from "../../store/outbox.js";
import {
  deleteServiceValue,
  getServiceValue,
  hasServiceValueWith,
  listServiceValueNames,
  setServiceValue,
} from "../../store/service-values.js";
import type { Db } from "../../store/tables.js";
import { endBursts, joinsBurst } from "../failures/bursts.js";

const PREFIX = "webhook ";
/** How long notifications are kept for a webhook that no running worker has. */
const KEPT_MS = 7 * DAY_MS;

const AUDIT: NotificationType = "audit.recorded";

interface Subscription {
  name: string;
  /** If absent, it wants every type except `audit.recorded`. */
  events?: string[];
  /** People read it, so it gets a burst of failures as one message and a summary. */
  isChat?: boolean;
  renewedAt: number;
}

export async function renewSubscriptions(db: Db, webhooks: Omit<Subscription, "renewedAt">[]): Promise<void> {
  for (const { name, events, isChat } of webhooks) {
    const subscription: Subscription = { name, events, isChat, renewedAt: Date.now() };
    await setServiceValue(db, PREFIX + name, JSON.stringify(subscription));
  }
}

async function readSubscriptions(db: Db): Promise<Subscription[]> {
  const subscriptions: Subscription[] = [];
  for (const name of await listServiceValueNames(db, PREFIX)) {
    const value = await getServiceValue(db, name);
    if (value !== undefined) subscriptions.push(JSON.parse(value) as Subscription);
  }
  return subscriptions;
}

/** The audit log is large and sensitive, so only a webhook that names `audit.recorded` gets it. */
export function isAuditWanted(db: Db): Promise<boolean> {
  return hasServiceValueWith(db, PREFIX, JSON.stringify(AUDIT));
}

/** Copies new notifications to the webhooks that want them, and returns how many it took. With no webhook, they wait. */
export async function distributeNotifications(db: Db): Promise<number> {
  const subscriptions = await readSubscriptions(db);
  if (subscriptions.length === 0) return 0;
  const chats = subscriptions.filter(({ isChat }) => isChat).map(({ name }) => name);
  await endBursts(db, chats);
  return fanOut(db, async (trx, notification) => {
    const names: string[] = [];
    for (const { name, events, isChat } of subscriptions) {
      const isWanted = events ? events.includes(notification.type) : notification.type !== AUDIT;
      if (isWanted && !(isChat && (await joinsBurst(trx, name, notification)))) names.push(name);
    }
    return names;
  });
}

/** Forgets the webhooks that no worker has had for a week, and the week-old notifications that no webhook waits for. */
export async function pruneOutbox(db: Db): Promise<void> {
  const cutoff = Date.now() - KEPT_MS;
  const current: string[] = [];
  for (const { name, renewedAt } of await readSubscriptions(db)) {
    if (renewedAt < cutoff) await deleteServiceValue(db, PREFIX + name);
    else current.push(name);
  }
  await deleteStrayDeliveries(db, cutoff, current);
}
