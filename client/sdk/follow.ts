// The calls that stay open until a deployment or its checks are over. They survive an outage of the API.
import { createParser } from "eventsource-parser";
import type { CheckRequest, Measurement } from "../../model/checks/measurement.js";
import type { Deployment, DeploymentEvent, Page } from "../../model/deployments/deployment.js";
import { isFinal } from "../../model/deployments/status.js";
import type { Exchange } from "./exchange.js";
import { Http, pause } from "./http.js";
import { deploymentPath } from "./paths.js";

/** How long they keep trying an API that is out of reach. */
const longestOutageMs = 5 * 60_000;
const reconnectMs = 500;
/** How long the server may hold each request of a wait open. */
const longPollSeconds = 30;
const checksPollMs = 500;
const statusNoContent = 204;

export function waitForDeployment(http: Http, id: string, signal?: AbortSignal): Promise<Deployment> {
  const call = { query: { wait: longPollSeconds }, signal };
  return poll(http, signal, async () => {
    const deployment = await http.json<Deployment>("GET", deploymentPath(id), call);
    return isFinal(deployment.status) || deployment.status === "awaiting_approval" ? deployment : undefined;
  });
}

/** Waits until each check that was asked for has a result, and gives the results in the checks' order. */
export function waitForChecks(http: Http, request: CheckRequest, signal?: AbortSignal): Promise<Measurement[]> {
  const path = `${deploymentPath(request.deploymentId)}/measurements`;
  const call = { query: { trigger: "request", after: request.after, limit: 500 }, signal };
  return poll(http, signal, async () => {
    const { items } = await http.json<Page<Measurement>>("GET", path, call);
    const results = request.checks.flatMap((name) => items.findLast(({ check }) => check === name) ?? []);
    if (results.length === request.checks.length) return results;
    await pause(checksPollMs, signal);
  });
}

/** Repeats `ask` until it gives a result. */
async function poll<T>(http: Http, signal: AbortSignal | undefined, ask: () => Promise<T | undefined>): Promise<T> {
  let lastHeardAt = Date.now();
  while (true) {
    try {
      const result = await ask();
      if (result !== undefined) return result;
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
      const exchange = await http.open("GET", `${deploymentPath(id)}/events`, { headers, signal });
      // The deployment is final, and has no later event.
      if ((await exchange.response).status === statusNoContent) return;
      for await (const batch of eventBatches(exchange)) {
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
async function pauseOrGiveUp(http: Http, error: unknown, lastHeardAt: number, signal?: AbortSignal): Promise<void> {
  const failure = http.toApiError(error, signal);
  const isTemporary = failure.temporary || failure.code === "rate_limited";
  if (!isTemporary || Date.now() - lastHeardAt > longestOutageMs) throw failure;
  await pause(failure.temporary ? reconnectMs : (failure.retryAfterSeconds ?? 1) * 1000, signal);
}

/** The events that each piece of a stream completes. A keep-alive gives an empty batch. */
async function* eventBatches(exchange: Exchange): AsyncGenerator<DeploymentEvent[]> {
  let batch: DeploymentEvent[] = [];
  const parser = createParser({ onEvent: ({ data }) => batch.push(JSON.parse(data) as DeploymentEvent) });
  for await (const piece of exchange.pieces()) {
    parser.feed(piece);
    yield batch;
    batch = [];
  }
}
