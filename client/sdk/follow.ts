// The calls that stay open until a deployment is over. They survive an outage of the API.
import { createParser } from "eventsource-parser";
import type { Deployment, DeploymentEvent } from "../../model/deployments/deployment.js";
import { isFinal } from "../../model/deployments/status.js";
import { Http, pause, type Answer } from "./http.js";
import { deploymentPath } from "./paths.js";

/** How long they keep trying an API that is out of reach. */
const longestOutageMs = 5 * 60_000;
const reconnectMs = 500;
/** How long the server may hold each request of a wait open. */
const longPollSeconds = 30;
const statusNoContent = 204;

export async function waitForDeployment(http: Http, id: string, signal?: AbortSignal): Promise<Deployment> {
  const call = { query: { wait: longPollSeconds }, signal };
  let lastHeardAt = Date.now();
  while (true) {
    try {
      const deployment = await http.json<Deployment>("GET", deploymentPath(id), call);
      if (isFinal(deployment.status) || deployment.status === "awaiting_approval") return deployment;
      lastHeardAt = Date.now();
    } catch (error) {
      await pauseOrGiveUp(http, error, lastHeardAt, signal);
    }
  }
}

export async function* followEvents(
  http: Http,
  id: string,
  after: number,
  signal?: AbortSignal,
): AsyncGenerator<DeploymentEvent> {
  let lastSeq = after;
  let lastHeardAt = Date.now();
  while (true) {
    try {
      const headers = { "last-event-id": String(lastSeq) };
      const answer = await http.open("GET", `${deploymentPath(id)}/events`, { headers, signal });
      // The deployment is final, and has no later event.
      if (answer.status === statusNoContent) return;
      for await (const batch of eventBatches(answer)) {
        lastHeardAt = Date.now();
        for (const event of batch) {
          lastSeq = event.seq;
          yield event;
          if (event.type === "status" && isFinal(event.data.status)) return;
        }
      }
    } catch (error) {
      await pauseOrGiveUp(http, error, lastHeardAt, signal);
    }
  }
}

/** Waits before the next try. Throws if the error is not temporary, or the outage has lasted too long. */
export async function pauseOrGiveUp(
  http: Http,
  error: unknown,
  lastHeardAt: number,
  signal?: AbortSignal,
): Promise<void> {
  const failure = http.toApiError(error, signal);
  const isTemporary = failure.temporary || failure.code === "rate_limited";
  if (!isTemporary || Date.now() - lastHeardAt > longestOutageMs) throw failure;
  await pause(failure.temporary ? reconnectMs : (failure.retryAfterSeconds ?? 1) * 1000, signal);
}

/** The events that each piece of a stream completes. A keep-alive gives an empty batch. */
async function* eventBatches(answer: Answer): AsyncGenerator<DeploymentEvent[]> {
  let batch: DeploymentEvent[] = [];
  const parser = createParser({ onEvent: ({ data }) => batch.push(JSON.parse(data) as DeploymentEvent) });
  for await (const piece of answer.pieces()) {
    parser.feed(piece);
    yield batch;
    batch = [];
  }
}
