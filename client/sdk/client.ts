import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { createParser } from "eventsource-parser";
import type { Deployment, DeploymentEvent, Orphan, Page } from "../../model/deployment.js";
import type { JsonObject } from "../../model/json.js";
import { parseStackId } from "../../model/names.js";
import type { DeploymentRequest } from "../../model/request.js";
import type {
  ChangeGroup,
  MemberStatus,
  Rollout,
  RolloutAction,
  RolloutMember,
  RolloutRequest,
} from "../../model/rollout.js";
import type { ProgramInfo, Stack, StackPatch, StackSummary } from "../../model/stack.js";
import { isFinal, type Operation, type Status } from "../../model/status.js";
import { Http, type Call, type ClientOptions } from "./http.js";

export interface Paging {
  /** The `next` of the page before. */
  cursor?: string;
  limit?: number;
}

export interface Verdict {
  comment?: string;
  /** The `approval.digest` of the changes that were read. */
  digest?: string;
}

/** How long `events` and `wait` ride out an API that has gone away. */
const OUTAGE_MS: number = 5 * 60_000;

/** The typed client of the HTTP API. A `stack` is `<project>/<stack>`. */
export class Stackyard {
  private readonly http: Http;

  constructor(options: ClientOptions = {}) {
    this.http = new Http(options);
  }

  /** Queues a deployment. It is sent with an idempotency key, yours or a random one, so a retry never queues it twice. */
  async deploy(
    stack: string,
    request: DeploymentRequest,
    options: { idempotencyKey?: string } = {},
  ): Promise<Deployment> {
    return this.http.json("POST", `${stackPath(stack)}/deployments`, {
      body: request,
      ...keyed(options.idempotencyKey),
    });
  }

  deployment(id: string): Promise<Deployment> {
    return this.http.json("GET", deploymentPath(id));
  }

  deployments(
    filter: Paging & { project?: string; stack?: string; status?: Status; operation?: Operation } = {},
  ): Promise<Page<Deployment>> {
    return this.http.json("GET", "/deployments", { query: filter });
  }

  /** Resolves when the deployment is final or awaits approval, whatever its result. */
  async wait(id: string, { signal }: { signal?: AbortSignal } = {}): Promise<Deployment> {
    for (let heardAt = Date.now(); ;) {
      try {
        const deployment = await this.http.json<Deployment>("GET", deploymentPath(id), { query: { wait: 30 }, signal });
        if (isFinal(deployment.status) || deployment.status === "awaiting_approval") return deployment;
        heardAt = Date.now();
      } catch (error) {
        await this.rideOut(error, heardAt, signal);
      }
    }
  }

  /** Every event after `after`, once each and in order, until the deployment is final. It reconnects by itself. */
  async *events(
    id: string,
    { after = 0, signal }: { after?: number; signal?: AbortSignal } = {},
  ): AsyncGenerator<DeploymentEvent> {
    for (let heardAt = Date.now(); ;) {
      try {
        const response = await this.http.open("GET", `${deploymentPath(id)}/events`, {
          headers: { "last-event-id": `${after}` },
          signal,
        });
        if (response.statusCode === 204) return void response.resume();
        const parsed: DeploymentEvent[] = [];
        const parser = createParser({ onEvent: ({ data }) => parsed.push(JSON.parse(data) as DeploymentEvent) });
        for await (const chunk of response.setEncoding("utf8")) {
          heardAt = Date.now();
          parser.feed(chunk as string);
          for (const event of parsed.splice(0)) {
            after = event.seq;
            yield event;
            if (event.type === "status" && isFinal(event.data.status)) return;
          }
        }
      } catch (error) {
        await this.rideOut(error, heardAt, signal);
      }
    }
  }

  logs(id: string): Promise<string> {
    return this.http.text("GET", `${deploymentPath(id)}/logs`);
  }

  cancel(id: string, options: { force?: boolean } = {}): Promise<Deployment> {
    return this.http.json("POST", `${deploymentPath(id)}/cancel`, { body: options });
  }

  approve(id: string, verdict: Verdict = {}): Promise<Deployment> {
    return this.http.json("POST", `${deploymentPath(id)}/approve`, { body: verdict });
  }

  reject(id: string, verdict: Verdict = {}): Promise<Deployment> {
    return this.http.json("POST", `${deploymentPath(id)}/reject`, { body: verdict });
  }

  stacks(
    filter: Paging & { project?: string; selector?: string; program?: string; drifted?: boolean } = {},
  ): Promise<Page<StackSummary>> {
    return this.http.json("GET", "/stacks", { query: filter });
  }

  async stack(stack: string, options: { showSecrets?: boolean } = {}): Promise<Stack> {
    return this.http.json("GET", stackPath(stack), { query: options });
  }

  async outputs(stack: string, options: { showSecrets?: boolean } = {}): Promise<JsonObject> {
    return this.http.json("GET", `${stackPath(stack)}/outputs`, { query: options });
  }

  /** With `create`, a stack can have its settings before its first `up`. */
  async configure(stack: string, patch: StackPatch, options: { create?: boolean } = {}): Promise<Stack> {
    return this.http.json("PATCH", stackPath(stack), { body: patch, query: options });
  }

  async pause(stack: string): Promise<Stack> {
    return this.http.json("POST", `${stackPath(stack)}/pause`);
  }

  async resume(stack: string): Promise<Stack> {
    return this.http.json("POST", `${stackPath(stack)}/resume`);
  }

  pauseAll(): Promise<{ paused: boolean }> {
    return this.http.json("POST", "/queue/pause");
  }

  resumeAll(): Promise<{ paused: boolean }> {
    return this.http.json("POST", "/queue/resume");
  }

  async orphans(stack?: string, paging: Paging = {}): Promise<Page<Orphan>> {
    return this.http.json("GET", `${stack === undefined ? "" : stackPath(stack)}/orphans`, { query: paging });
  }

  async adopt(stack: string, urn: string, id: string): Promise<Deployment> {
    return this.http.json("POST", `${stackPath(stack)}/orphans/adopt`, { body: { urn, id }, ...keyed() });
  }

  async dismiss(stack: string, urn: string): Promise<Page<Orphan>> {
    return this.http.json("POST", `${stackPath(stack)}/orphans/dismiss`, { body: { urn } });
  }

  async unlock(stack: string): Promise<Deployment> {
    return this.http.json("POST", `${stackPath(stack)}/unlock`, keyed());
  }

  programs(filter: Paging & { kind?: ProgramInfo["kind"] } = {}): Promise<Page<ProgramInfo>> {
    return this.http.json("GET", "/programs", { query: filter });
  }

  program(name: string): Promise<ProgramInfo> {
    return this.http.json("GET", `/programs/${encodeURIComponent(name)}`);
  }

  startRollout(request: RolloutRequest): Promise<Rollout> {
    return this.http.json("POST", "/rollouts", { body: request });
  }

  rollout(id: string): Promise<Rollout> {
    return this.http.json("GET", rolloutPath(id));
  }

  rollouts(paging: Paging = {}): Promise<Page<Rollout>> {
    return this.http.json("GET", "/rollouts", { query: paging });
  }

  rolloutStacks(id: string, filter: Paging & { status?: MemberStatus } = {}): Promise<Page<RolloutMember>> {
    return this.http.json("GET", `${rolloutPath(id)}/stacks`, { query: filter });
  }

  rolloutChanges(id: string): Promise<Page<ChangeGroup>> {
    return this.http.json("GET", `${rolloutPath(id)}/changes`);
  }

  /** `rollback` returns the new rollout that undoes this one. */
  steerRollout(id: string, action: RolloutAction): Promise<Rollout> {
    return this.http.json("POST", `${rolloutPath(id)}/${encodeURIComponent(action)}`);
  }

  private async rideOut(error: unknown, heardAt: number, signal?: AbortSignal): Promise<void> {
    const failure = this.http.explain(error, signal);
    if (!failure.passing || Date.now() - heardAt > OUTAGE_MS) throw failure;
    await sleep(500, undefined, { signal });
  }
}

/** Reads every page of a list: `await all((cursor) => client.stacks({ cursor }))`. */
export async function all<T>(read: (cursor: string | undefined) => Promise<Page<T>>): Promise<T[]> {
  const items: T[] = [];
  for (let page = await read(undefined); ; page = await read(page.next)) {
    items.push(...page.items);
    if (page.next === null) return items;
  }
}

const stackPath = (stack: string): string => `/stacks/${Object.values(parseStackId(stack)).join("/")}`;
const deploymentPath = (id: string): string => `/deployments/${encodeURIComponent(id)}`;
const rolloutPath = (id: string): string => `/rollouts/${encodeURIComponent(id)}`;
const keyed = (key: string = randomUUID()): Call => ({ headers: { "idempotency-key": key } });
