// The activities that are one call of the service each. They run as local activities, and are tried until they
// succeed or are refused.
import type { QueueHead } from "../model/deployments/plan.js";
import { reviewDeployment } from "../service/deployments/approvals.js";
import { beginDeployment } from "../service/deployments/begin.js";
import { setStopFlag } from "../service/deployments/cancel.js";
import { finishDeployment } from "../service/deployments/finish.js";
import {
  cancelBySignal,
  decideBySignal,
  submitFromWorkflow,
  temporalActor,
} from "../service/deployments/from-temporal.js";
import { nextDeployment } from "../service/deployments/queue.js";
import { readResult } from "../service/deployments/read.js";
import { recordStep } from "../service/deployments/steps.js";
import { pauseForPool } from "../service/rollouts/watch.js";
import type { Service } from "../service/service.js";
import { submitDriftCheck } from "../service/stacks/drift.js";
import { submitIfExpired } from "../service/stacks/expiry.js";
import { timeToWait } from "../service/stacks/timer.js";
import { releaseStack } from "../service/state/edit-steps.js";
import { giveUpChecks } from "./checks/after-deployment.js";

export const shortActivities = {
  submit: submitFromWorkflow,
  submitDriftCheck,
  async nextDeployment(service: Service, stackId: string): Promise<QueueHead | null> {
    await submitIfExpired(service, stackId);
    return nextDeployment(service, stackId);
  },
  timeToWait,
  begin: beginDeployment,
  skipRefresh: (service: Service, id: string): Promise<void> =>
    recordStep(service, id, { name: "refresh", status: "skipped" }),
  review: reviewDeployment,
  release: releaseStack,
  decideBySignal,
  setStopFlag: (service: Service, id: string, force: boolean): Promise<void> =>
    setStopFlag(service, temporalActor, id, force),
  cancelDeployment: cancelBySignal,
  finish: finishDeployment,
  readResult,
  giveUpChecks,
  pauseForPool,
  hasSearchAttributes: (service: Service): Promise<boolean> => Promise.resolve(service.workflows.hasSearchAttributes()),
};
