// `stackyard/client`: the API's client and its types, with no schema library and no Pulumi SDK behind it.
export type {
  Approval,
  Deployment,
  DeploymentEvent,
  Failure,
  Orphan,
  Page,
  Progress,
  ResourceDiff,
  Step,
} from "../../model/deployment.js";
export type { ErrorCode, FieldIssue } from "../../model/errors.js";
export type { Json, JsonObject } from "../../model/json.js";
export type { DeploymentResult } from "../../model/plan.js";
export type { DeployArgument, DeploymentRequest } from "../../model/request.js";
export type { ChangeGroup, Rollout, RolloutAction, RolloutMember, RolloutRequest } from "../../model/rollout.js";
export type { ProgramInfo, Stack, StackPatch, StackSettings, StackSummary } from "../../model/stack.js";
export { isFinal, type Operation, type Status } from "../../model/status.js";
export { all, Stackyard, type Paging, type Verdict } from "./client.js";
export { ApiError, type ClientOptions } from "./http.js";
