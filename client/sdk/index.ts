// `stackyard/client`: the API's client and its types. It runs in Node and in browsers, and loads no Pulumi SDK.
export type { Permission, Target } from "../../model/access.js";
export type { AuditEntry, AuditFilter } from "../../model/audit.js";
export type { SourceStatus } from "../../model/code-sources.js";
export type { Comparison, Difference } from "../../model/comparison.js";
export type {
  Approval,
  Deployment,
  DeploymentEvent,
  Failure,
  LogLines,
  Orphan,
  Page,
  Progress,
  ResourceDiff,
  Step,
  Violation,
  Wait,
} from "../../model/deployment.js";
export type { ErrorCode, FieldIssue } from "../../model/errors.js";
export type { ApplyRequest, ApplyResult, Tenant, TenantPlan } from "../../model/fleet.js";
export type {
  Me,
  NewToken,
  Person,
  Removal,
  RemovedPerson,
  RevokedToken,
  SignInMethods,
  SigningKey,
  Token,
  TokenRequest,
  Work,
} from "../../model/identity.js";
export type { Json, JsonObject } from "../../model/json.js";
export type { Operation } from "../../model/operations.js";
export type { Overview, ProfileInfo, Worker } from "../../model/overview.js";
export type { DeploymentResult } from "../../model/plan.js";
export type { Policy, ViolationGroup } from "../../model/policy.js";
export type { DeployArgument, DeploymentRequest, RollbackRequest } from "../../model/request.js";
export type { HistoryEntry, Resource } from "../../model/resources.js";
export {
  permissionFor as permissionForRolloutAction,
  actionsFor as rolloutActionsFor,
} from "../../model/rollout-rules.js";
export type {
  ChangeGroup,
  MemberStatus,
  Rollout,
  RolloutAction,
  RolloutMap,
  RolloutMember,
  RolloutRequest,
  ShipRequest,
} from "../../model/rollout.js";
export type { SharedPatch, SharedSet, SharedUse } from "../../model/shared-values.js";
export { permissionsFor as permissionsForPatch } from "../../model/stack-rules.js";
export type {
  ProgramInfo,
  Stack,
  StackOrder,
  StackPatch,
  StackPatchInput,
  StackSettings,
  StackSummary,
} from "../../model/stack.js";
export type { MoveRequest, ReleaseRequest, StateEdit, StateRequest } from "../../model/state-request.js";
export type { StateComparison, StateDifference, StateVersion } from "../../model/state-versions.js";
export { isFinal, type Status } from "../../model/status.js";
export type { Version } from "../../model/versions.js";
export type { Freeze, FreezeRequest, MaintenanceWindow } from "../../model/windows.js";
export { Stackyard, all } from "./client.js";
export { ApiError } from "./errors.js";
export type { Paging, ResourceFilter, StackFilter, Verdict } from "./filters.js";
export type { ClientOptions } from "./http.js";
export { whyNot } from "./rights.js";
