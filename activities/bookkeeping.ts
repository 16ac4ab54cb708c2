// The activities that are one call of the store, or of the client, each.
import type { Failure } from "../model/deployment.js";
import { StackyardError } from "../model/errors.js";
import type { DeploymentResult, QueueHead } from "../model/plan.js";
import { decide, type Decision } from "../store/approvals.js";
import { toResult } from "../store/deployment-views.js";
import { finalize, requestStop, stopFailure } from "../store/finish.js";
import { headOf } from "../store/queue.js";
import { getDeployment, withDeployment } from "../store/rows.js";
import { recordEvents, recordSteps } from "../store/steps.js";
import { notice } from "../store/events.js";
import type { Context } from "./context.js";

export const bookkeeping = {
  nextDeployment: ({ store }: Context, stackId: string): Promise<QueueHead | null> => headOf(store.db, stackId),

  async setStopFlag({ store }: Context, id: string, force: boolean): Promise<void> {
    await requestStop(store, id, force ? "force" : "cancel");
  },

  /** For a signal to a stack's workflow, or to `deploy`. It reaches a queued deployment too. */
  async cancelDeployment({ store, requests }: Context, id: string, force: boolean, stackId?: string): Promise<void> {
    if (stackId === undefined || (await getDeployment(store.db, id)).stack_id === stackId)
      await requests.stop(id, force);
  },

  async decideBySignal({ store, settings }: Context, id: string, decision: Decision["decision"]): Promise<void> {
    try {
      if (settings.approval.allowSignals) await decide(store.db, id, { decision, by: "a Temporal signal" });
      else
        await recordEvents(store.db, id, notice("an approval signal was ignored, since approval.allowSignals is off"));
    } catch (error) {
      if (!(error instanceof StackyardError)) throw error;
    }
  },

  skipRefresh: ({ store }: Context, id: string): Promise<void> =>
    recordSteps(store.db, id, { name: "refresh", status: "skipped" }),

  finish: ({ store, log }: Context, id: string, error: Failure | null): Promise<DeploymentResult> =>
    withDeployment(store.db, id, async (trx, row, stack) => {
      await finalize({ ...store, db: trx }, row, stack, error?.code === "cancelled" ? stopFailure(row.stop) : error);
      log.info(
        { stack: stack.id, deployment: id, operation: row.operation, status: row.status, code: error?.code },
        "finished",
      );
      return toResult(row);
    }),

  readResult: async ({ store }: Context, id: string): Promise<DeploymentResult> =>
    toResult(await getDeployment(store.db, id)),

  submit: ({ requests }: Context, argument: unknown, key: string): Promise<string> => requests.deploy(argument, key),

  submitDriftCheck: ({ requests }: Context, stackId: string): Promise<void> => requests.checkDrift(stackId),
};
