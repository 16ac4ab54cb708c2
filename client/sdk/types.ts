// The types of the API's requests and answers.
import type { ResourceSearch } from "../../model/resources/resources.js";
import type { StackSearch } from "../../model/stacks/stack.js";

export type { AuditAction, AuditEntry, AuditFilter } from "../../model/audit/audit.js";
export type {
  CheckRequest,
  CheckState,
  CheckStatus,
  Measurement,
  MeasurementFilter,
  RolloutCheck,
} from "../../model/checks/measurement.js";
export type {
  Approval,
  Deployment,
  DeploymentEvent,
  DeploymentHook,
  Failure,
  LogLines,
  Orphan,
  Page,
  Progress,
  ResourceDiff,
  Step,
  Violation,
  Wait,
} from "../../model/deployments/deployment.js";
export type { Counts, Effect } from "../../model/deployments/counts.js";
export type { DestroyPlan } from "../../model/deployments/destroy-plan.js";
export type { RollbackPlan } from "../../model/rollbacks/plan.js";
export type { Condition } from "../../model/stacks/condition.js";
export type { Operation } from "../../model/deployments/operations.js";
export type { DeploymentResult } from "../../model/deployments/plan.js";
export type { DeployArgument, DeploymentRequest, RollbackRequest, Verdict } from "../../model/deployments/request.js";
export type { DeploymentSearch } from "../../model/deployments/search.js";
export type { ErrorCode, FieldIssue } from "../../model/errors.js";
export type { FailureGroup, FailureScope, StackFailure } from "../../model/failures/failures.js";
export type { RetryRequest } from "../../model/failures/retry.js";
export type { ApplyRequest, ApplyResult, ListedSet, SetPlan, Tenant, TenantPlan } from "../../model/fleet/fleet.js";
export type { Hook } from "../../model/hooks/hook.js";
export type { Permission, Target } from "../../model/identity/access.js";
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
  TokenWork,
  Work,
} from "../../model/identity/identity.js";
export type { Json, JsonObject } from "../../model/json.js";
export type { Overview, ProfileInfo, Worker } from "../../model/monitoring/overview.js";
export type { Policy, ViolationGroup } from "../../model/policies/policy.js";
export type { HistoryEntry, Resource } from "../../model/resources/resources.js";
export type {
  ChangeGroup,
  MemberStatus,
  Rollout,
  RolloutAction,
  RolloutMap,
  RolloutMember,
  RolloutOffer,
  RolloutRequest,
  ShipRequest,
  ShownChange,
  Steering,
} from "../../model/rollouts/rollout.js";
export type { RolloutProposal, RolloutRollback } from "../../model/rollouts/proposal.js";
export type { SharedPatch, SharedSet, SharedUse } from "../../model/shared-values/shared-values.js";
export type { SourceStatus, SyncResult } from "../../model/sources/source.js";
export type { Comparison, Difference } from "../../model/stacks/comparison.js";
export type { Diagram, DiagramBox } from "../../model/stacks/diagram.js";
export type { GraphNode, GraphPage } from "../../model/stacks/graph-page.js";
export type {
  ProgramInfo,
  Stack,
  StackOrder,
  StackPatch,
  StackPatchInput,
  StackSettings,
  StackSummary,
} from "../../model/stacks/stack.js";
export type {
  GroupMove,
  GroupMoveRequest,
  MoveRequest,
  RekeyRequest,
  ReleaseRequest,
  StateEdit,
  StateRequest,
} from "../../model/state/request.js";
export type { StateComparison, StateDifference, StateVersion } from "../../model/state/versions.js";
export type { TenantSummary } from "../../model/tenants/tenants.js";
export type { Version } from "../../model/versions/versions.js";
export type { Freeze, FreezeRequest, MaintenanceWindow, WindowUse } from "../../model/windows/windows.js";
export type { Status } from "../../model/deployments/status.js";

export interface Paging {
  /** The `next` of the page before. */
  cursor?: string;
  limit?: number;
}

export interface StackFilter extends Paging, StackSearch {}

export interface ResourceFilter extends Paging, ResourceSearch {}
