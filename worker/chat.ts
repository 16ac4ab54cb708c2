// A notification as a message for people, in Slack or Microsoft Teams. Both get it as plain text, so that nothing in a
// name or an error can become a link or a mention.
import { compact } from "es-toolkit";
import type { AuditEntry } from "../model/audit/audit.js";
import type { Measurement } from "../model/checks/measurement.js";
import { describeCounts } from "../model/deployments/counts.js";
import type { Deployment } from "../model/deployments/deployment.js";
import { BURST_ENDED, STACKS_NAMED_IN_BURST, type BurstSummary } from "../model/failures/bursts.js";
import { stackIdOf } from "../model/names.js";
import { excerpt } from "../model/text/printable.js";
import type { NotificationType } from "../model/webhooks/webhooks.js";

/** Slack takes 3,000 characters in a section. */
const LONGEST_TEXT = 1000;
const RESOURCES_NAMED = 10;
const BUTTON = "Open in Stackyard";

type DeploymentData = Pick<Deployment, "id" | "project" | "stack" | "operation" | "status" | "error"> &
  Partial<Pick<Deployment, "approval" | "cause" | "counts">> & { urn?: string; resources?: { urn: string }[] };
type DeploymentType = Exclude<NotificationType, "rollout.changed" | "audit.recorded" | "check.failed">;

export type Notification =
  | { type: DeploymentType; data: DeploymentData }
  | { type: "rollout.changed"; data: { id: string; status: string; reason: string | null; wave: number } }
  | { type: typeof BURST_ENDED; data: BurstSummary }
  | {
      type: "check.failed";
      data: { id: string } & Pick<Measurement, "project" | "stack" | "check" | "outcome" | "message">;
    }
  | { type: "audit.recorded"; data: AuditEntry };

interface Message {
  title: string;
  detail?: string | null;
  /** It is apart from the detail, since that may be cut. */
  footnote?: string;
  /** Of its page in the console. */
  path: string;
}

export function chatBody(format: "slack" | "teams", notification: Notification, publicUrl?: string): string {
  const { title, detail, footnote, path } = messageOf(notification);
  const texts = compact([title, detail, footnote]).map((text) => excerpt(text, LONGEST_TEXT));
  const link = publicUrl && publicUrl + path;
  return JSON.stringify(format === "slack" ? forSlack(texts, link) : forTeams(texts, link));
}

function messageOf({ type, data }: Notification): Message {
  if (type === "audit.recorded") {
    return { title: `${data.actor.name}: ${data.action} ${data.target ?? ""} (${data.outcome})`, path: "/audit" };
  }
  if (type === "rollout.changed") {
    const title = `Rollout ${data.id}, wave ${data.wave}: ${data.status.replace("_", " ")}`;
    return { title, detail: data.reason, path: `/rollouts/${data.id}` };
  }
  if (type === "check.failed") {
    const title = `${stackIdOf(data)}: the check "${data.check}" ${data.outcome === "failed" ? "failed" : "is inconclusive"}`;
    return { title, detail: data.message, path: `/deployments/${data.id}` };
  }
  if (type === BURST_ENDED) return summaryOf(data);
  const [news, detail] = newsOf(type, data);
  const footnote = data.cause ? `More failures with this cause, ${data.cause}, will come as one summary.` : undefined;
  return { title: `${stackIdOf(data)}: ${news}`, detail, footnote, path: `/deployments/${data.id}` };
}

function summaryOf({ cause, operation, failures, stacks, message, durationMs }: BurstSummary): Message {
  const minutes = Math.ceil(durationMs / 60_000);
  const time = minutes > 1 ? `${minutes} minutes` : "a minute";
  const which = stacks.length === STACKS_NAMED_IN_BURST && failures > stacks.length ? "First on" : "On";
  return {
    title: `${operation} failed ${failures} times within ${time}, with the cause ${cause}`,
    detail: message,
    footnote: stacks.length > 0 ? `${which} ${stacks.join(", ")}` : undefined,
    path: `/deployments?cause=${cause}`,
  };
}

function newsOf(type: DeploymentType, data: DeploymentData): [news: string, detail?: string | null] {
  const { operation, status, error, approval, urn, resources = [] } = data;
  const counts = data.counts && `Changes: ${describeCounts(data.counts)}`;
  switch (type) {
    case "deployment.started":
      return [`${operation} has started`];
    case "deployment.finished":
      return [`${operation} ${status}`, error?.message ?? counts];
    case "approval.requested":
      return [`${operation} needs approval`, counts];
    case "approval.decided":
      return [`${operation} was ${approval?.decision} by ${approval?.decidedBy}`, approval?.comment];
    case "drift.detected": {
      const named = resources.slice(0, RESOURCES_NAMED).map((resource) => resource.urn);
      return ["it has drifted", named.join("\n")];
    }
    case "orphan.found":
      return ["a create was cut off, and its resource may exist", urn];
  }
}

function forSlack(texts: string[], link: string | undefined): object {
  const escaped = texts.map((text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;"));
  const blocks: object[] = escaped.map((text) => ({
    type: "section",
    text: { type: "plain_text", text: text.slice(0, 3 * LONGEST_TEXT), emoji: false },
  }));
  // A button would have Slack call the app back, which an incoming webhook cannot answer.
  if (link) blocks.push({ type: "context", elements: [{ type: "mrkdwn", text: `<${link}|${BUTTON}>` }] });
  return { text: escaped[0], mrkdwn: false, blocks };
}

/** An Adaptive Card. Unlike a TextBlock, a TextRun is not read as Markdown. */
function forTeams(texts: string[], link: string | undefined): object {
  const body = texts.map((text, index) => ({
    type: "RichTextBlock",
    inlines: [{ type: "TextRun", text, weight: index === 0 ? "bolder" : "default" }],
  }));
  const actions = link ? [{ type: "Action.OpenUrl", title: BUTTON, url: link }] : [];
  const content = { type: "AdaptiveCard", version: "1.2", body, actions };
  return { type: "message", attachments: [{ contentType: "application/vnd.microsoft.card.adaptive", content }] };
}
