import { defineQuery, defineSignal } from "@temporalio/workflow";
import type { Progress } from "../model/deployments/deployment.js";

/** On a stack's workflow, these take an optional deployment ID, which may be that of a queued one. */
export const cancelSignal = defineSignal<[unknown?]>("cancel");
export const forceCancelSignal = defineSignal<[unknown?]>("forceCancel");
export const approveSignal = defineSignal("approve");
export const rejectSignal = defineSignal("reject");
export const progressQuery = defineQuery<Progress>("progress");

/** Internal: the store has changed, so read it again. A stack is also told of a deployment whose workflow is gone. */
export const wakeSignal = defineSignal<[(string | null)?]>("wake");
/** Internal: run the checks, on a worker of this pool. */
export const measureSignal = defineSignal<[string]>("measure");
/** Internal: the running activity's progress. */
export const progressSignal = defineSignal<[Progress]>("showProgress");
