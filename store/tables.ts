// Times are milliseconds since 1970, booleans are 0 or 1, and JSON is text, so that one code path serves SQLite and
// PostgreSQL. json-columns.ts turns that text into the types below. A column marked "sealed" is encrypted: see keyring.ts.
import type { Generated, Kysely, Selectable } from "kysely";
import type { CheckState } from "../model/checks/measurement.js";
import type { Basis } from "../model/deployments/basis.js";
import type {
  Approval,
  Deployment,
  EventBody,
  Failure,
  Override,
  Progress,
  ResourceDiff,
  Step,
} from "../model/deployments/deployment.js";
import type { Operation } from "../model/deployments/operations.js";
import type { Origin } from "../model/deployments/origins.js";
import type { Plan } from "../model/deployments/plan.js";
import type { Status, Stop } from "../model/deployments/status.js";
import type { ListedKeys } from "../model/fleet/fleet.js";
import type { Interruption, VersionChange } from "../model/hooks/rules.js";
import type { Actor } from "../model/identity/actor.js";
import type { AccessRules, ListedToken } from "../model/identity/settings.js";
import type { JsonObject } from "../model/json.js";
import type { WorkerFacts } from "../model/monitoring/overview.js";
import type { PolicyRecord } from "../model/policies/violations.js";
import type { MemberStatus, RolloutPlan, RolloutStatus, WaveApproval } from "../model/rollouts/rollout.js";
import type { RunProcesses, RunRecord, StateFacts } from "../model/runs/run.js";
import type { Readers } from "../model/stacks/references.js";
import type { Options } from "../model/stacks/spec.js";
import type { StackSettings } from "../model/stacks/stack.js";
import type { StateMoves } from "../model/state/versions.js";
import type { MaintenanceWindow } from "../model/windows/windows.js";
import type { CheckTables } from "./check-tables.js";
import type { CodeTables } from "./code-tables.js";
import type { FleetTables } from "./fleet-tables.js";
import type { GraphTables } from "./graph-tables.js";
import type { IdentityTables } from "./identity-tables.js";
import type { SharedSnapshot } from "./shared-values.js";
import type { StateTables } from "./state-tables.js";

interface Stacks {
  id: string;
  project: string;
  stack: string;
  /** Whether users see the stack. The row outlives a destroy, to keep the sequence and the approval settings. */
  listed: Generated<number>;
  next_sequence: Generated<number>;
  /** Random, and new each time that the stack is made. See model/deployments/basis.ts. */
  identity: Generated<string>;
  /** The highest sequence of an up that has started to apply. */
  revision: Generated<number>;
  readable_by: Readers | null;
  /** The last drift check that succeeded or failed. */
  last_drift_check: string | null;
  backend: string | null;
  organization: string | null;
  program: string | null;
  /** That of its last up: see `Deployments`. */
  program_digest: string | null;
  /** Sealed `Spec` of the last up that started to apply. */
  spec: string | null;
  /** Sealed `Spec` of the last up that succeeded. */
  good_spec: string | null;
  /** Sealed `Spec` of the successful up before `good_spec` that differed from it in version, inputs or config. */
  earlier_spec: string | null;
  // These are the versions of the three specs, in the clear so that queries can use them.
  version: string | null;
  good_version: string | null;
  /** Its last `up` recorded no version, so `version` is a guess that a drift repair has to confirm. */
  version_assumed: Generated<number>;
  earlier_version: string | null;
  pinned: Generated<number>;
  pool: Generated<string>;
  /** Sealed: secret config as Pulumi encrypted it, kept so that it need not be set again. */
  secure_config: string | null;
  /** Sealed. The secrets that the stack's state held when it was last read, so that they can be masked. */
  state_secrets: string | null;
  /** Sealed. The secrets that its runs were given, which a program may have put into the state unencrypted. */
  used_secrets: string | null;
  /** The config that its profiles gave its last up, such as a region. */
  profile_config: string | null;
  /** Null when the state may have changed since it was read. */
  facts: StateFacts | null;
  resources: Generated<number>;
  outputs: JsonObject | null;
  /** Its next `up` refuses deletes, since it was taken over or given another program. A complete `up` clears this. */
  guarded: Generated<number>;
  /** A run may have left a lock or a pending operation, so `cancel` and `cleanup` must come before the next one. */
  dirty: Generated<number>;
  /** Counts the stack's runs, so that code which has read its state can tell whether anything has run since. */
  last_run: Generated<number>;
  protected: Generated<number>;
  hold_on_orphans: Generated<number>;
  require_approval: "always" | "destructive" | null;
  approvers: Generated<number>;
  separate_approver: Generated<number>;
  rollback_on_failure: Generated<number>;
  supersede: Generated<number>;
  paused: Generated<number>;
  drift: StackSettings["drift"] | null;
  /** Raised by each change of `drift`, and zeroed when Temporal's schedule matches. */
  drift_unsynced: Generated<number>;
  /** Who set `drift`. */
  drift_actor: Actor | null;
  drifted: Generated<number>;
  expires_at: number | null;
  /** Who set the time to live. */
  expiry_actor: Actor | null;
  /** When its destroy was last due to be queued. */
  expiry_queued: number | null;
  last_deployment: string | null;
  /** The last up or destroy that succeeded or failed. */
  last_update: string | null;
  /** The up or destroy that left it partly updated. See `notePartialUpdate`. */
  partial_update: string | null;
  /** When the sweep last looked at it; null once the sweep has found it idle. */
  swept_at: number | null;
  /**
   * Set while its rows in `resources` may differ from its state. At this time a worker reads the state to update them.
   */
  inventory_due: number | null;
  /** Null until its state has been moved to another backend. */
  moves: StateMoves | null;
  maintenance_window: MaintenanceWindow | null;
  /** Null unless it has been in a list of tenants. */
  listed_keys: ListedKeys | null;
  on_stale: Generated<"mark" | "up">;
  /** Who set `on_stale`. */
  stale_actor: Actor | null;
  /** The staleness for which an `up` was last queued unasked. */
  stale_tried: string | null;
  /** Set from when an `up` starts to apply another version until a whole `up` has succeeded. */
  version_change: VersionChange | null;
  /** The hooks that a crash has cut off, and that nobody has asked to run or skip since. */
  interrupted_hooks: Interruption[] | null;
}

interface Deployments {
  n: Generated<number>;
  id: string;
  stack_id: string;
  project: string;
  sequence: number;
  /** The queue's order is rank, then sequence: see model/deployments/queue.ts. */
  rank: number;
  operation: Operation;
  status: Status;
  source: Origin;
  requested_by: string;
  /** On whose behalf it runs. */
  actor: Actor;
  /** The profiles that its actor must be allowed to use. Set when it starts. */
  profiles: string[] | null;
  message: string | null;
  options: Options;
  /** Sealed `Intent`. */
  intent: string | null;
  /** Sealed `Spec`: a forecast while queued, and the real one once started. */
  spec: string | null;
  /** The `identity` of its stack when it was queued. It is updated when the deployment starts. */
  stack_identity: string | null;
  /** Set for a retry, a rollback, a rollout's member or a request with `ifRevision`: the stack as it was seen then. */
  basis: Basis | null;
  /** Sealed: the `Path` of each value that this up changes. Set when it starts. */
  changed: string | null;
  idempotency_key: string | null;
  /** Sealed hash of the request's body. */
  body_hash: string | null;
  /** Its request's `traceparent` header. */
  traceparent: string | null;
  /** The host name of its last run. */
  worker: string | null;
  plan: Plan | null;
  program: string | null;
  /**
   * The digest that earlier releases gave the code. Newer rows have null, and show `version` in its place. The two are
   * not migrated into one, since a digest is no version's ID, and the last release's runners still write one.
   */
  program_digest: string | null;
  /** The version of `spec`. */
  version: string | null;
  stop: Stop | null;
  /** Whether its up or its edit has started to apply. */
  applied: Generated<number>;
  running_ms: Generated<number>;
  progress: Progress;
  steps: Generated<Step[]>;
  hooks: Generated<Deployment["hooks"]>;
  changes: Generated<Deployment["changes"]>;
  outputs: JsonObject | null;
  /** The names of the outputs that its preview would change, or cannot know yet. Null if it has had no preview. */
  output_changes: string[] | null;
  error: Failure | null;
  /** Set if it failed. This and `error_text` come from `error`: see error-columns.ts. */
  cause: string | null;
  error_text: string | null;
  diff: ResourceDiff[] | null;
  /** The counts of `diff`, once that has been pruned. */
  kept_counts: Deployment["counts"]["resources"] | null;
  approval: Approval | null;
  policy: PolicyRecord | null;
  /** 1 if it must wait for its stack's window, and for the end of any freeze. */
  waits: Generated<number>;
  override: Override | null;
  drift: Deployment["drift"] | null;
  health: Deployment["health"] | null;
  /** Null until its checks begin. If it succeeded, later measurements keep this up to date. */
  checks: CheckState[] | null;
  possible_orphans: Generated<Deployment["possibleOrphans"]>;
  rollback_id: string | null;
  repair_id: string | null;
  rollout_id: string | null;
  last_event: Generated<number>;
  log_bytes: Generated<number>;
  /** The number of the last event in the log's first part, which is kept when the log is cut. */
  log_head: number | null;
  pruned: Generated<number>;
  created_at: number;
  started_at: number | null;
  finished_at: number | null;
}

interface Runs {
  /** `<deployment>/<step>/<attempt>` */
  key: string;
  /** Random, so that a runner recognises its own claim if the store's answer to it was lost. */
  token: string;
  deployment_id: string;
  stack_id: string;
  step: string;
  /** The host and work folder: the only place from which the run's processes can be seen. */
  site: string;
  processes: RunProcesses;
  batches: Generated<number>;
  // These four are on the store's clock.
  started_at: number;
  deadline_at: number;
  /** When the store was last known to be up for this run: see `discountOutage`. */
  watched_at: number | null;
  exited_at: number | null;
  result: RunRecord | null;
}

export interface Tables extends CheckTables, CodeTables, FleetTables, GraphTables, IdentityTables, StateTables {
  stacks: Stacks;
  deployments: Deployments;
  runs: Runs;
  events: {
    deployment_id: string;
    seq: number;
    type: EventBody["type"];
    time: number;
    data: EventBody["data"];
    bytes: number;
    /**
     * How many lines end in a log event's text. Where it is null, the reader counts them: a migration would rewrite
     * every old log while it holds the store, and a runner still writes null for the notice of a cut.
     */
    line_ends: number | null;
  };
  workers: {
    hostname: string;
    pid: number;
    site: string;
    facts: WorkerFacts;
    started_at: number;
    /** On the store's clock. */
    counts_until: number;
  };
  labels: { stack_id: string; key: string; value: string };
  dependencies: { stack_id: string; depends_on: string };
  orphans: {
    stack_id: string;
    project: string;
    urn: string;
    deployment_id: string;
    /** Sealed: the resource as the engine meant to record it. */
    state: string | null;
    /** Used in place of `state` when the resource is known only from an event. It has no secrets. */
    outline: JsonObject | null;
    found_at: number;
    resolution: "adopted" | "dismissed" | null;
    resolved_by: string | null;
    /**
     * `due` while Stackyard has yet to try to settle it automatically, and `queued` once a deployment is queued for
     * that.
     */
    settlement: "due" | "queued" | null;
    /** Packed as a state is: the resource, if the create's result came after its run had been taken over. */
    late_result: string | null;
    /** Whether it can hold its stack's queue. 0 only for a report that predates that hold. */
    holds: Generated<number>;
  };
  rollouts: {
    n: Generated<number>;
    id: string;
    status: RolloutStatus;
    reason: string | null;
    plan: RolloutPlan;
    /** Sealed: the patch of inputs. */
    patch: string;
    /** Sealed: the rest of the `RolloutChange`. */
    change: string | null;
    override: Override | null;
    /** Who started it. */
    caller: Actor;
    /** Who last resumed or retried it, on whose behalf it deploys from then on. */
    actor: Actor | null;
    approvals: Generated<WaveApproval[]>;
    /** By program, the version that it ships. */
    versions: Generated<Record<string, string>>;
    /** By program, the version that was current until this rollout promoted its own. */
    current_before: Generated<Record<string, string | null>>;
    /** The projects of its stacks. */
    projects: string[];
    /** The last wave that may start. */
    open_wave: Generated<number>;
    approved_wave: Generated<number>;
    soak_until: number | null;
    /** Before it goes past this wave, each check must pass a measurement that began at this time or later. */
    checks_since: number | null;
    /** When its soak began, or when it last measured a check. */
    watched_at: number | null;
    /** While a provider throttles it, this takes the place of `maxParallel`. */
    slowed_to: number | null;
    rollback_of: string | null;
    /** 1 from when it stops until it has been decided whether it rolls itself back. */
    rollback_due: Generated<number>;
    /** The shared values that it ships. Null if it started before rollouts recorded them. */
    shared: SharedSnapshot | null;
    /** The rollout that must succeed before this one starts. */
    after_id: string | null;
    /** The dry run that it ships. */
    from_id: string | null;
    /** Sealed: the `ShownChange`. Null if it is not on record which of its values are secret. */
    shown_change: string | null;
    /** Sealed hash of the request, if that had an idempotency key. */
    body_hash: string | null;
    /** Sealed hash of the list of tenants that it applies. */
    list: string | null;
    created_at: number;
    finished_at: number | null;
  };
  members: {
    rollout_id: string;
    position: number;
    stack_id: string;
    project: string;
    wave: number;
    depth: number;
    status: MemberStatus;
    /** 1 if it failed, and a resume has accepted that failure. */
    forgiven: Generated<number>;
    deployment_id: string | null;
    error_code: string | null;
    error: string | null;
    /** Sealed `Change`, if it has one of its own, as a tenant of a list does. */
    change: string | null;
    /** Null if the rollout started before members recorded one. */
    basis: Basis | null;
    /** While it is pending: when its window opens. */
    not_before: number | null;
    /** The failed deployment whose request it sends again. */
    retry_of: string | null;
    /** How many of its deployments a provider has throttled, and when the next one may start. */
    throttled: Generated<number>;
    throttled_until: number | null;
    /** Sealed `WayBack`. A rollback's member has a copy. */
    way_back: string | null;
    /** The version that the rollout moved the stack from, if it did. A rollback's member has a copy. */
    version_before: string | null;
    /** Set while the rollout watches it: when its next check is due. */
    check_due_at: number | null;
    /** Each of its checks has passed a measurement that began at this time or later. */
    checks_passed_at: number | null;
    applied: Generated<number>;
  };
  /** A row without an endpoint has yet to be copied to each webhook that wants it. */
  outbox: {
    n: Generated<number>;
    id: string;
    endpoint: string | null;
    type: string;
    body: string;
    attempts: Generated<number>;
    due_at: number;
  };
  /** The failures of one cause that a chat will get a summary of: see service/failures/bursts.ts. */
  bursts: {
    endpoint: string;
    cause: string;
    operation: Operation;
    failures: number;
    /** The IDs of the first few stacks. */
    stacks: string[];
    message: string;
    first_at: number;
    last_at: number;
  };
  token_lists: {
    hostname: string;
    pid: number;
    tokens: ListedToken[];
    /** Null in a list that predates sign-in and CI rules. */
    rules: AccessRules | null;
    // These two are on the store's clock.
    started_at: number;
    renewed_at: number;
  };
  /** See metrics.ts. */
  tallies: { series: string; value: number };
  /** See service-values.ts. */
  flags: { name: string; value: string };
}

/** A connection or a transaction. */
export type Db = Kysely<Tables>;
export type StackRow = Selectable<Stacks>;
export type DeploymentRow = Selectable<Deployments>;
export type RunRow = Selectable<Runs>;
export type OrphanRow = Selectable<Tables["orphans"]>;
export type RolloutRow = Selectable<Tables["rollouts"]>;
export type MemberRow = Selectable<Tables["members"]>;

export function toTime(ms: number): string;
export function toTime(ms: number | null): string | null;
export function toTime(ms: number | null): string | null {
  return ms === null ? null : new Date(ms).toISOString();
}
