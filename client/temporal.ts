import { randomUUID } from "node:crypto";
import {
  Client,
  Connection,
  isGrpcServiceError,
  ScheduleAlreadyRunning,
  ScheduleNotFoundError,
  WorkflowNotFoundError,
} from "@temporalio/client";
import type { Logger } from "pino";
import type { Progress } from "../model/deployment.js";
import { messageOf } from "../model/errors.js";
import {
  deploymentWorkflowId,
  driftScheduleId,
  rolloutWorkflowId,
  searchAttributes,
  stackWorkflowId,
} from "../model/names.js";
import type { Settings } from "../model/settings.js";
import { temporalOptions } from "./temporal-options.js";

const CALL_MS: number = 5000;
const [ALREADY_EXISTS, PERMISSION_DENIED, UNIMPLEMENTED, KEYWORD] = [6, 7, 12, 2];

/**
 * Every call that Stackyard makes to Temporal's server. The store is the record, so a signal is only a hint to look
 * there: one that fails is logged, and the sweep sends it again.
 */
export class Temporal {
  private readonly connection: Connection;
  private readonly client: Client;
  private readonly taskQueue: string;

  constructor(
    private readonly settings: Settings,
    private readonly log: Logger,
  ) {
    const channelArgs = { "grpc.max_reconnect_backoff_ms": 2000 };
    this.connection = Connection.lazy({ ...temporalOptions(settings), channelArgs });
    this.client = new Client({ connection: this.connection, namespace: settings.temporal.namespace });
    this.taskQueue = settings.temporal.taskQueue;
  }

  /** `gone` is a deployment that is unfinished and has no running workflow. */
  wakeStack(stackId: string, gone: string | null = null): Promise<void> {
    const start = {
      workflowId: stackWorkflowId(stackId),
      args: [stackId],
      staticSummary: `The queue of \`${stackId}\``,
    };
    return this.hint({ stack: stackId }, () =>
      this.client.workflow.signalWithStart("stack", {
        ...start,
        taskQueue: this.taskQueue,
        signal: "wake",
        signalArgs: [gone],
      }),
    );
  }

  wakeRollout(id: string): Promise<void> {
    const start = {
      workflowId: rolloutWorkflowId(id),
      args: [id, Math.round(this.settings.temporal.heartbeatTimeoutSeconds * 1000)],
    };
    return this.hint({ rollout: id }, () =>
      this.client.workflow.signalWithStart("rollout", {
        ...start,
        taskQueue: this.taskQueue,
        signal: "wake",
        signalArgs: [],
      }),
    );
  }

  signalDeployment(id: string, signal: "wake" | "cancel" | "forceCancel"): Promise<void> {
    return this.hint({ deployment: id }, () => this.client.workflow.getHandle(deploymentWorkflowId(id)).signal(signal));
  }

  showProgress(id: string, stackId: string, progress: Progress): void {
    for (const workflowId of [deploymentWorkflowId(id), stackWorkflowId(stackId)]) {
      void this.hint({ deployment: id, stack: stackId }, () =>
        this.client.workflow.getHandle(workflowId).signal("showProgress", progress),
      );
    }
  }

  async isRunning(workflowId: string): Promise<boolean> {
    try {
      return (await this.soon(() => this.client.workflow.getHandle(workflowId).describe())).status.name === "RUNNING";
    } catch (error) {
      if (error instanceof WorkflowNotFoundError) return false;
      throw error;
    }
  }

  /** Returns them sealed with the store's key. */
  revealOutputs(stackId: string): Promise<string> {
    const start = { workflowId: `outputs/${stackId}/${randomUUID().slice(0, 8)}`, workflowExecutionTimeout: 60_000 };
    return this.soon(
      () => this.client.workflow.execute("revealOutputs", { ...start, taskQueue: this.taskQueue, args: [stackId] }),
      65_000,
    ) as Promise<string>;
  }

  /** Null removes the schedule. */
  setDriftSchedule(stackId: string, cron: string | null): Promise<void> {
    const handle = this.client.schedule.getHandle(driftScheduleId(stackId));
    // Jitter spreads a fleet's checks, and the short window keeps an outage from ending in a storm of them.
    const spec = { cronExpressions: [cron ?? ""], jitter: 30_000 };
    const policies = { overlap: "SKIP", catchupWindow: 600_000 } as const;
    const action = {
      type: "startWorkflow" as const,
      workflowType: "driftCheck",
      taskQueue: this.taskQueue,
      args: [stackId],
    };
    return this.soon(async () => {
      try {
        if (cron === null) await handle.delete();
        else await this.client.schedule.create({ scheduleId: handle.scheduleId, spec, policies, action });
      } catch (error) {
        if (error instanceof ScheduleAlreadyRunning) await handle.update((old) => ({ ...old, spec, policies }));
        else if (!(error instanceof ScheduleNotFoundError)) throw error;
      }
    });
  }

  async registerSearchAttributes(): Promise<void> {
    const { namespace } = this.settings.temporal;
    const { operatorService } = this.connection;
    try {
      const { customAttributes } = await this.soon(() => operatorService.listSearchAttributes({ namespace }));
      const missing = Object.values(searchAttributes).filter((name) => !(name in customAttributes));
      const wanted = Object.fromEntries(missing.map((name) => [name, KEYWORD]));
      if (missing.length > 0)
        await this.soon(() => operatorService.addSearchAttributes({ namespace, searchAttributes: wanted }), 30_000);
    } catch (error) {
      const code = isGrpcServiceError(error) ? Number(error.code) : undefined;
      if (code === ALREADY_EXISTS) return;
      if (code !== PERMISSION_DENIED && code !== UNIMPLEMENTED) throw error;
      const names = Object.values(searchAttributes).join(", ");
      this.log.warn(
        `Temporal does not let Stackyard register search attributes. Deployments need these, of type Keyword: ${names}`,
      );
    }
  }

  /** Throws unless the server answers and has the namespace. */
  async ping(milliseconds: number = 3000): Promise<void> {
    await this.soon(
      () => this.connection.workflowService.describeNamespace({ namespace: this.settings.temporal.namespace }),
      milliseconds,
    );
  }

  async countWorkers(): Promise<number> {
    const request = { namespace: this.settings.temporal.namespace, taskQueue: { name: this.taskQueue } };
    return (await this.soon(() => this.connection.workflowService.describeTaskQueue(request))).pollers.length;
  }

  close(): Promise<void> {
    return this.connection.close();
  }

  private soon<T>(call: () => Promise<T>, milliseconds: number = CALL_MS): Promise<T> {
    return this.connection.withDeadline(Date.now() + milliseconds, call);
  }

  private async hint(about: object, call: () => Promise<unknown>): Promise<void> {
    try {
      await this.soon(call);
    } catch (error) {
      if (!(error instanceof WorkflowNotFoundError))
        this.log.warn(about, `Temporal took no signal: ${messageOf(error)}`);
    }
  }
}
