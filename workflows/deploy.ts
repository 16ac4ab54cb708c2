import {
  allHandlersFinished,
  CancellationScope,
  CancelledFailure,
  condition,
  continueAsNew,
  patched,
  setHandler,
  workflowInfo,
} from "@temporalio/workflow";
import type { DeploymentResult } from "../model/deployments/plan.js";
import type { DeployArgument } from "../model/deployments/request.js";
import { isFinal, type Status } from "../model/deployments/status.js";
import { CANCELLED } from "../model/errors.js";
import { shortActivities } from "./activities.js";
import { onSignal } from "./control.js";
import { Display, lookUpAttributes, setAttributes } from "./display.js";
import { toWorkflowError } from "./errors.js";
import { cancelSignal, forceCancelSignal } from "./messages.js";

const SHORTEST_PAUSE_MS = 250;
const LONGEST_PAUSE_MS = 30_000;

/**
 * The way in from Temporal UI, the `temporal` CLI or a user's own workflow. It queues a deployment as the API does, and
 * returns its result. It fails, with the error's code as the failure's type, unless the deployment succeeds.
 *
 * `resumed` is for its own use, when a long wait continues as new.
 */
export async function deploy(
  argument: DeployArgument,
  resumed?: { id: string; since: number },
): Promise<DeploymentResult> {
  const display = new Display();
  const since = resumed?.since ?? Date.now();
  const submitted = CancellationScope.nonCancellable(
    async () => resumed?.id ?? shortActivities.submit(argument, workflowInfo().runId),
  );

  let stops = 0;
  let cancelRequested = false;
  const stop = async (force: boolean): Promise<void> => {
    await onSignal(async () => shortActivities.cancelDeployment(await submitted, force));
    stops += 1;
  };
  setHandler(cancelSignal, () => stop(false));
  setHandler(forceCancelSignal, () => stop(true));
  CancellationScope.current().cancelRequested.catch(() => {
    cancelRequested = true;
    return stop(false);
  });

  return CancellationScope.nonCancellable(async () => {
    const id = await submitted;
    // The store does not know this workflow's ID, so it cannot be restarted from there. Its old histories must still
    // replay.
    if (patched("optional-search-attributes")) await lookUpAttributes();
    setAttributes({ project: argument.project, stack: argument.stack, operation: argument.operation ?? "up" });
    let shownStatus: Status | undefined;
    while (true) {
      const stopsBefore = stops;
      const result = await shortActivities.readResult(id);
      display.show(result.progress);
      if (result.status !== shownStatus) setAttributes({ status: result.status });
      shownStatus = result.status;

      if (isFinal(result.status)) {
        await condition(allHandlersFinished);
        if (result.status === "cancelled" && cancelRequested) throw new CancelledFailure(CANCELLED);
        if (result.error) throw toWorkflowError(result.error);
        return result;
      }
      await condition(() => stops !== stopsBefore, pauseAfter(Date.now() - since));
      if (workflowInfo().continueAsNewSuggested && allHandlersFinished() && !cancelRequested) {
        await continueAsNew<typeof deploy>(argument, { id, since });
      }
    }
  });
}

/** It polls less often as time goes by, to keep its history short. */
function pauseAfter(waitedMs: number): number {
  return Math.round(Math.min(LONGEST_PAUSE_MS, Math.max(SHORTEST_PAUSE_MS, waitedMs / 20)));
}
