import { status as GrpcStatus } from "@grpc/grpc-js";
import {
  Client,
  isGrpcServiceError,
  ScheduleAlreadyRunning,
  ScheduleNotFoundError,
  WorkflowNotFoundError,
  type Connection,
  type ScheduleSummary,
} from "@temporalio/client";
import { chunk } from "es-toolkit";
import { randomUUID } from "node:crypto";
import type { Logger } from "pino";
import type { Trigger } from "../model/checks/measurement.js";
import type { Progress } from "../model/deployments/deployment.js";
import { messageOf, StackyardError } from "../model/errors.js";
import { deploymentWorkflowId, driftScheduleId, rolloutWorkflowId, stackWorkflowId } from "../model/names.js";
import type { WorkflowCondition } from "../model/workflow-condition.js";
import type { Settings } from "../model/settings.js";
import { cronForTemporal } from "../model/stacks/cron.js";
import { restartIfStuck } from "./restart.js";
import { SearchAttributes } from "./search-attributes.js";
import { connectionTo } from "./temporal-connection.js";

type Start = { workflowId: string; args: unknown[] };

const CALL_MS = 5000;
const RESTART_MS = 60_000;
const SCHEDULES_PER_PAGE = 1000;
const LIST_SCHEDULES_MS = 60_000;

/**
 * Temporal's list of schedules shows each one's note but not its cron expression, so the note carries the expression.
 */
function noteFor(cron: string): string {
  return `Checks for drift at "${cron}"`;
}

/**
 * Every call that Stackyard makes to Temporal's server. The interface `Workflows` in service/service.ts documents the
 * methods.
 */
export class Temporal {
  private readonly connection: Connection;
  private readonly client: Client;
  private readonly taskQueue: string;
  readonly searchAttributes: SearchAttributes;

  constructor(
    private readonly settings: Settings,
    private readonly log: Logger,
  ) {
    this.connection = connectionTo(settings);
    this.client = new Client({ connection: this.connection, namespace: settings.temporal.namespace });
    this.taskQueue = settings.temporal.taskQueue;
    this.searchAttributes = new SearchAttributes(this.connection, settings.temporal.namespace, log);
  }

  wakeStack(stackId: string, abandoned: string | null = null): Promise<void> {
    const start = {
      workflowId: stackWorkflowId(stackId),
      args: [stackId],
      staticSummary: `The queue of \`${stackId}\``,
    };
    return this.signal({ stack: stackId }, () => this.signalOrStart("stack", start, "wake", [abandoned]));
  }

  wakeRollout(id: string): Promise<void> {
    const start = { workflowId: rolloutWorkflowId(id), args: [id, this.heartbeatTimeoutMs] };
    return this.signal({ rollout: id }, () => this.signalOrStart("rollout", start, "wake", []));
  }

  async startChecks(id: string, pool: string, trigger: Trigger): Promise<void> {
    const start = { workflowId: `checks/${id}/${trigger}`, args: [id, trigger, this.heartbeatTimeoutMs] };
    await this.withDeadline(() => this.signalOrStart("checks", start, "measure", [pool])).catch((cause: unknown) => {
      throw new StackyardError("unavailable", "Temporal did not answer, so the checks were not started.", { cause });
    });
  }

  private get heartbeatTimeoutMs(): number {
    return Math.round(this.settings.temporal.heartbeatTimeoutSeconds * 1000);
  }

  private signalOrStart(type: string, start: Start, signal: string, signalArgs: unknown[]): Promise<unknown> {
    return this.client.workflow.signalWithStart(type, { ...start, taskQueue: this.taskQueue, signal, signalArgs });
  }

  signalDeployment(id: string, signal: "wake" | "cancel" | "forceCancel"): Promise<void> {
    return this.signal({ deployment: id }, () =>
      this.client.workflow.getHandle(deploymentWorkflowId(id)).signal(signal),
    );
  }

  showProgress(id: string, stackId: string, progress: Progress): void {
    for (const workflowId of [deploymentWorkflowId(id), stackWorkflowId(stackId)]) {
      void this.signal({ deployment: id, stack: stackId }, () =>
        this.client.workflow.getHandle(workflowId).signal("showProgress", progress),
      );
    }
  }

  async keepRunning(workflowId: string): Promise<WorkflowCondition> {
    const { workflow } = this.client;
    try {
      const description = await this.withDeadline(() => workflow.getHandle(workflowId).describe());
      if (description.status.name !== "RUNNING") return "absent";
      const reason = await this.withDeadline(() => restartIfStuck(workflow, description), RESTART_MS);
      if (reason) this.log.info({ workflow: workflowId }, `started again, since ${reason}`);
      return description.raw.pendingWorkflowTask ? "busy" : "idle";
    } catch (error) {
      if (error instanceof WorkflowNotFoundError) return "absent";
      throw error;
    }
  }

  revealOutputs(stackId: string, pool: string): Promise<string> {
    return this.askWorker("revealOutputs", `outputs/${stackId}`, [stackId, pool]);
  }

  exportState(stackId: string, showSecrets: boolean, pool: string): Promise<string> {
    return this.askWorker("exportState", `state/${stackId}`, [stackId, showSecrets, pool]);
  }

  private askWorker(workflow: string, idPrefix: string, args: unknown[]): Promise<string> {
    const start = { workflowId: `${idPrefix}/${randomUUID().slice(0, 8)}`, workflowExecutionTimeout: 60_000 };
    const execute = (): Promise<unknown> =>
      this.client.workflow.execute(workflow, { ...start, taskQueue: this.taskQueue, args });
    return this.withDeadline(execute, 65_000) as Promise<string>;
  }

  async deleteHistories(stackId: string, deploymentIds: string[]): Promise<void> {
    await this.setDriftSchedule(stackId, null);
    // IDs hold no quote and no backslash, so they need no escaping.
    const named = [stackWorkflowId(stackId), ...deploymentIds.map(deploymentWorkflowId)];
    const queries = chunk(named, 100).map((ids) => `WorkflowId IN (${ids.map((id) => `"${id}"`).join(", ")})`);
    queries.push(`WorkflowId STARTS_WITH "outputs/${stackId}/" OR WorkflowId STARTS_WITH "state/${stackId}/"`);
    queries.push(`TemporalScheduledById = "${driftScheduleId(stackId)}"`);
    const { namespace } = this.settings.temporal;
    const deleteAll = async (query: string): Promise<void> => {
      for await (const { workflowId, runId } of this.client.workflow.list({ query })) {
        const request = { namespace, workflowExecution: { workflowId, runId } };
        await this.client.workflowService.deleteWorkflowExecution(request).catch((error: unknown) => {
          if (!isGrpcServiceError(error) || error.code !== GrpcStatus.NOT_FOUND) throw error;
        });
      }
    };
    for (const query of queries) await this.withDeadline(() => deleteAll(query), 60_000);
  }

  setDriftSchedule(stackId: string, cron: string | null): Promise<void> {
    const handle = this.client.schedule.getHandle(driftScheduleId(stackId));
    // Jitter spreads a fleet's checks. The short catch-up window keeps missed checks from all starting after an outage.
    const spec = { cronExpressions: cronForTemporal(cron ?? ""), jitter: 30_000 };
    const state = { note: noteFor(cron ?? "") };
    const policies = { overlap: "SKIP", catchupWindow: 600_000 } as const;
    const action = {
      type: "startWorkflow" as const,
      workflowType: "driftCheck",
      taskQueue: this.taskQueue,
      args: [stackId],
    };
    return this.withDeadline(async () => {
      try {
        if (cron === null) await handle.delete();
        else await this.client.schedule.create({ scheduleId: handle.scheduleId, spec, policies, action, state });
      } catch (error) {
        if (error instanceof ScheduleAlreadyRunning) {
          await handle.update((old) => ({ ...old, spec, policies, state: old.state.paused ? old.state : state }));
        } else if (!(error instanceof ScheduleNotFoundError)) {
          throw error;
        }
      }
    });
  }

  async findStaleSchedules(crons: Map<string, string>): Promise<string[]> {
    const listed = await this.listSchedules();
    const stale: string[] = [];
    for (const [stackId, cron] of crons) {
      const state = listed.get(driftScheduleId(stackId));
      // Whoever pauses a schedule writes a note of their own, which stays.
      if (!state?.paused && state?.note !== noteFor(cron)) stale.push(stackId);
    }
    return stale;
  }

  /** The stacks among these that have no drift schedule. */
  async findMissingSchedules(stackIds: string[], milliseconds: number): Promise<string[]> {
    const listed = await this.listSchedules();
    const missing: string[] = [];
    // The list lags behind, so a schedule that is not on it is asked for by name.
    for (const stackId of stackIds.filter((id) => !listed.has(driftScheduleId(id)))) {
      const handle = this.client.schedule.getHandle(driftScheduleId(stackId));
      await this.withDeadline(() => handle.describe(), milliseconds).catch((error: unknown) => {
        if (!(error instanceof ScheduleNotFoundError)) throw error;
        missing.push(stackId);
      });
    }
    return missing;
  }

  private async listSchedules(): Promise<Map<string, ScheduleSummary["state"]>> {
    const listed = new Map<string, ScheduleSummary["state"]>();
    await this.withDeadline(async () => {
      for await (const { scheduleId, state } of this.client.schedule.list({ pageSize: SCHEDULES_PER_PAGE })) {
        listed.set(scheduleId, state);
      }
    }, LIST_SCHEDULES_MS);
    return listed;
  }

  registerSearchAttributes(): Promise<void> {
    return this.searchAttributes.ensure();
  }

  hasSearchAttributes(): boolean {
    return this.searchAttributes.usable;
  }

  async ping(milliseconds: number = 3000): Promise<void> {
    const { namespace } = this.settings.temporal;
    await this.withDeadline(() => this.connection.workflowService.describeNamespace({ namespace }), milliseconds);
  }

  async countWorkers(): Promise<number> {
    const request = { namespace: this.settings.temporal.namespace, taskQueue: { name: this.taskQueue } };
    const { pollers } = await this.withDeadline(() => this.connection.workflowService.describeTaskQueue(request));
    return pollers.length;
  }

  close(): Promise<void> {
    return this.connection.close();
  }

  private withDeadline<T>(call: () => Promise<T>, milliseconds: number = CALL_MS): Promise<T> {
    return this.connection.withDeadline(Date.now() + milliseconds, call);
  }

  /** Sends a signal, and logs a failure. A workflow that has ended needs no signal. */
  private async signal(about: object, call: () => Promise<unknown>): Promise<void> {
    try {
      await this.withDeadline(call);
    } catch (error) {
      if (!(error instanceof WorkflowNotFoundError))
        this.log.warn(about, `Temporal took no signal: ${messageOf(error)}`);
    }
  }
}
