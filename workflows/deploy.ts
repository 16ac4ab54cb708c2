import {
  allHandlersFinished,
  CancellationScope,
  CancelledFailure,
  condition,
  continueAsNew,
  setHandler,
  workflowInfo,
} from "@temporalio/workflow";
import type { DeploymentResult } from "../model/plan.js";
import type { DeployArgument } from "../model/request.js";
import { isFinal } from "../model/status.js";
import { faultOf, store } from "./activities.js";
import { onSignal } from "./control.js";
import { Display, setAttributes } from "./display.js";
import { cancelSignal, forceCancelSignal } from "./messages.js";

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
    async () => resumed?.id ?? store.submit(argument, workflowInfo().runId),
  );
  let [stops, cancelRequested] = [0, false];
  const stop = (force: boolean): Promise<void> =>
    onSignal(async () => store.cancelDeployment(await submitted, force)).then(() => void stops++);
  setHandler(cancelSignal, () => stop(false));
  setHandler(forceCancelSignal, () => stop(true));
  CancellationScope.current().cancelRequested.catch(() => ((cancelRequested = true), stop(false)));

  return CancellationScope.nonCancellable(async () => {
    const id = await submitted;
    setAttributes({ project: argument.project, stack: argument.stack, operation: argument.operation ?? "up" });
    for (let status = ""; ;) {
      const [mark, result] = [stops, await store.readResult(id)];
      display.show(result.progress);
      if (status !== result.status) setAttributes({ status: (status = result.status) });
      if (isFinal(result.status)) {
        await condition(allHandlersFinished);
        if (result.status === "cancelled" && cancelRequested) throw new CancelledFailure("Cancelled on request.");
        if (result.error) throw faultOf(result.error);
        return result;
      }
      // It looks less often as time goes by, to keep its history short.
      await condition(() => stops !== mark, Math.round(Math.min(30_000, Math.max(250, (Date.now() - since) / 20))));
      if (workflowInfo().continueAsNewSuggested && allHandlersFinished() && !cancelRequested) {
        await continueAsNew<typeof deploy>(argument, { id, since });
      }
    }
  });
}
