import { followEvents, waitForChecks, waitForDeployment } from "./follow.js";
import { Http, type ClientOptions } from "./http.js";
import { deploymentPath, programPath, rolloutPath, sharedPath, stackPath, versionPath } from "./paths.js";
import type * as Api from "./types.js";
import type { Paging, ResourceFilter, StackFilter, Verdict } from "./types.js";

/**
 * A longer timeout, for calls in which the server may fetch a commit and install its packages, or work on thousands of
 * stacks.
 */
const mayFetch = { silenceMs: 5 * 60_000 };

/** A call that is repeated with the same key queues nothing more. */
interface Once {
  idempotencyKey?: string;
}

/** The typed client of the HTTP API. A `stack` is `<project>/<stack>`. */
export class Stackyard {
  private readonly http: Http;

  constructor(options: ClientOptions = {}) {
    this.http = new Http(options);
  }

  /** The API that it talks to. */
  get url(): string {
    return this.http.url;
  }

  /** Queues a deployment. It is sent with an idempotency key, yours or a random one, so a retry never queues it twice. */
  async deploy(stack: string, request: Api.DeploymentRequest, options: Once = {}): Promise<Api.Deployment> {
    return this.queue(`${stackPath(stack)}/deployments`, request, options);
  }

  /** Queues the same request and version again. */
  retry(id: string, options: Once = {}): Promise<Api.Deployment> {
    return this.queue(`${deploymentPath(id)}/retry`, undefined, options);
  }

  /** Queues an `up` with the version and inputs of an earlier one. By default that is the last good one before the present. */
  async rollback(stack: string, request: Api.RollbackRequest = {}, options: Once = {}): Promise<Api.Deployment> {
    return this.queue(`${stackPath(stack)}/rollback`, request, options);
  }

  /** What a rollback would go back to, and how that differs from what the stack has. */
  async rollbackPlan(stack: string, options: { to?: string } = {}): Promise<Api.RollbackPlan> {
    return this.http.json("GET", `${stackPath(stack)}/rollback-plan`, { query: options });
  }

  /** What a destroy would delete or retain. Send its `digest` as `ifPlan` to destroy exactly that. */
  async destroyPlan(stack: string): Promise<Api.DestroyPlan> {
    return this.http.json("GET", `${stackPath(stack)}/destroy-plan`);
  }

  deployment(id: string): Promise<Api.Deployment> {
    return this.http.json("GET", deploymentPath(id));
  }

  deployments(filter: Paging & Api.DeploymentSearch = {}): Promise<Api.Page<Api.Deployment>> {
    return this.http.json("GET", "/deployments", { query: filter });
  }

  /** Resolves when the deployment is final or awaits approval, whatever its result. */
  wait(id: string, { signal }: { signal?: AbortSignal } = {}): Promise<Api.Deployment> {
    return waitForDeployment(this.http, id, signal);
  }

  /** Every event after `after`, once each and in order, until the deployment is final. It reconnects by itself. */
  events(
    id: string,
    { after = 0, signal }: { after?: number; signal?: AbortSignal } = {},
  ): AsyncGenerator<Api.DeploymentEvent> {
    return followEvents(this.http, id, after, signal);
  }

  logs(id: string): Promise<string> {
    return this.http.text("GET", `${deploymentPath(id)}/logs`);
  }

  /** Some lines of the log. They count from 1. With `q`, only those that hold this text, in any case. */
  logLines(id: string, query: { from?: number; limit?: number; q?: string } = {}): Promise<Api.LogLines> {
    return this.http.json("GET", `${deploymentPath(id)}/log-lines`, { query });
  }

  /** Where a browser that has a session can download the log. */
  logsUrl(id: string): string {
    return `${this.url}/v1${deploymentPath(id)}/logs`;
  }

  cancel(id: string, options: { force?: boolean } = {}): Promise<Api.Deployment> {
    return this.http.json("POST", `${deploymentPath(id)}/cancel`, { body: options });
  }

  approve(id: string, verdict: Verdict = {}): Promise<Api.Deployment> {
    return this.http.json("POST", `${deploymentPath(id)}/approve`, { body: verdict });
  }

  reject(id: string, verdict: Verdict = {}): Promise<Api.Deployment> {
    return this.http.json("POST", `${deploymentPath(id)}/reject`, { body: verdict });
  }

  stacks(filter: StackFilter = {}): Promise<Api.Page<Api.StackSummary> & { total?: number }> {
    return this.http.json("GET", "/stacks", { query: filter });
  }

  /** The stacks whose last update failed, grouped by cause. `stacks({ cause })` lists those of a group. */
  failures(filter: Paging & Api.FailureScope = {}): Promise<Api.Page<Api.FailureGroup>> {
    return this.http.json("GET", "/failures", { query: filter });
  }

  /** The stacks as rows for `apply`, which then changes nothing. A row names a secret value in `keep`, and lacks it. */
  exportStacks(filter: Omit<StackFilter, "sort"> = {}): Promise<Api.Page<Api.Tenant>> {
    return this.http.json("GET", "/stacks/export", { query: filter });
  }

  /** Its upstreams, and a page of its dependents. Both are transitive. */
  async graph(stack: string, paging: Paging = {}): Promise<Api.GraphPage> {
    return this.http.json("GET", `${stackPath(stack)}/graph`, { query: paging });
  }

  /** The links between the stacks that match. Those that are alike share a box, if there are many. */
  diagram(filter: { selector?: string } = {}): Promise<Api.Diagram> {
    return this.http.json("GET", "/diagram", { query: filter });
  }

  /** The values of the label `by`, which is `tenant` by default, each with how many stacks have it. */
  tenants(filter: Paging & { by?: string; q?: string; stale?: boolean } = {}): Promise<Api.Page<Api.TenantSummary>> {
    return this.http.json("GET", "/tenants", { query: filter });
  }

  async stack(stack: string, options: { showSecrets?: boolean } = {}): Promise<Api.Stack> {
    return this.http.json("GET", stackPath(stack), { query: options });
  }

  async outputs(stack: string, options: { showSecrets?: boolean } = {}): Promise<Api.JsonObject> {
    return this.http.json("GET", `${stackPath(stack)}/outputs`, { query: options });
  }

  /** With `create`, a stack can have its settings before its first `up`. */
  async configure(
    stack: string,
    patch: Api.StackPatchInput & { ifSettings?: Api.JsonObject },
    options: { create?: boolean } = {},
  ): Promise<Api.Stack> {
    return this.http.json("PATCH", stackPath(stack), { body: patch, query: options });
  }

  async pause(stack: string): Promise<Api.Stack> {
    return this.http.json("POST", `${stackPath(stack)}/pause`);
  }

  async resume(stack: string): Promise<Api.Stack> {
    return this.http.json("POST", `${stackPath(stack)}/resume`);
  }

  pauseAll(): Promise<{ paused: boolean }> {
    return this.http.json("POST", "/queue/pause");
  }

  resumeAll(): Promise<{ paused: boolean }> {
    return this.http.json("POST", "/queue/resume");
  }

  async orphans(stack?: string, paging: Paging = {}): Promise<Api.Page<Api.Orphan>> {
    const path = stack === undefined ? "/orphans" : `${stackPath(stack)}/orphans`;
    return this.http.json("GET", path, { query: paging });
  }

  async adopt(stack: string, urn: string, id: string, options: Once = {}): Promise<Api.Deployment> {
    return this.queue(`${stackPath(stack)}/orphans/adopt`, { urn, id }, options);
  }

  async dismiss(stack: string, urn: string): Promise<Api.Page<Api.Orphan>> {
    return this.http.json("POST", `${stackPath(stack)}/orphans/dismiss`, { body: { urn } });
  }

  async unlock(stack: string): Promise<Api.Deployment> {
    return this.queue(`${stackPath(stack)}/unlock`);
  }

  /** Drops a stack whose state is gone for good. It deletes no resource. */
  async forget(stack: string): Promise<Api.Deployment> {
    return this.queue(`${stackPath(stack)}/forget`);
  }

  programs(filter: Paging & { kind?: Api.ProgramInfo["kind"] } = {}): Promise<Api.Page<Api.ProgramInfo>> {
    return this.http.json("GET", "/programs", { query: filter });
  }

  /** Describes the program's current version, unless another is named. */
  program(name: string, options: { version?: string } = {}): Promise<Api.ProgramInfo> {
    return this.http.json("GET", programPath(name), { query: options });
  }

  /** Newest first. */
  versions(program: string, paging: Paging = {}): Promise<Api.Page<Api.Version>> {
    return this.http.json("GET", `${programPath(program)}/versions`, { query: paging });
  }

  version(program: string, version: string): Promise<Api.Version> {
    return this.http.json("GET", versionPath(program, version));
  }

  /** Makes a version the one that new stacks get. No stack that exists is changed. */
  promote(program: string, version: string): Promise<Api.Version> {
    return this.http.json("POST", `${versionPath(program, version)}/promote`, mayFetch);
  }

  block(program: string, version: string, reason: string): Promise<Api.Version> {
    return this.http.json("POST", `${versionPath(program, version)}/block`, { ...mayFetch, body: { reason } });
  }

  unblock(program: string, version: string): Promise<Api.Version> {
    return this.http.json("POST", `${versionPath(program, version)}/unblock`);
  }

  sources(): Promise<Api.Page<Api.SourceStatus>> {
    return this.http.json("GET", "/sources");
  }

  /** Resolves once the source's newest versions can be deployed. */
  sync(source: string): Promise<Api.SyncResult> {
    return this.http.json("POST", `/sources/${encodeURIComponent(source)}/sync`, mayFetch);
  }

  /** Says which stacks, versions and values the request would take, and starts nothing. */
  proposeRollout(request: Api.RolloutRequest | Api.ShipRequest | Api.RetryRequest): Promise<Api.RolloutProposal> {
    return this.http.json("POST", "/rollouts/proposal", { ...mayFetch, body: request });
  }

  /** It is sent with an idempotency key, yours or a random one, so a retry never starts it twice. */
  startRollout(
    request: Api.RolloutRequest | Api.ShipRequest | Api.RetryRequest,
    { idempotencyKey = randomKey() }: Once = {},
  ): Promise<Api.Rollout> {
    return this.http.json("POST", "/rollouts", { ...mayFetch, body: request, idempotencyKey });
  }

  /** Starts the rollout that a dry run has previewed: its stacks, its versions and its values. */
  shipDryRun(id: string, pace: Omit<Api.ShipRequest, "from"> = {}): Promise<Api.Rollout> {
    return this.startRollout({ ...pace, from: id });
  }

  rollout(id: string): Promise<Api.Rollout> {
    return this.http.json("GET", rolloutPath(id));
  }

  rollouts(paging: Paging & { status?: Api.Rollout["status"] } = {}): Promise<Api.Page<Api.Rollout>> {
    return this.http.json("GET", "/rollouts", { query: paging });
  }

  rolloutStacks(id: string, filter: Paging & { status?: Api.MemberStatus } = {}): Promise<Api.Page<Api.RolloutMember>> {
    return this.http.json("GET", `${rolloutPath(id)}/stacks`, { query: filter });
  }

  /** The status of all its stacks at once. With `names`, their IDs too. */
  rolloutMap(id: string, options: { names?: boolean } = {}): Promise<Api.RolloutMap> {
    return this.http.json("GET", `${rolloutPath(id)}/map`, { query: options });
  }

  rolloutChanges(id: string): Promise<Api.Page<Api.ChangeGroup>> {
    return this.http.json("GET", `${rolloutPath(id)}/changes`);
  }

  /** `rollback` returns the new rollout that undoes this one. */
  steerRollout(id: string, action: Api.RolloutAction, shown: Api.Steering = {}): Promise<Api.Rollout> {
    return this.http.json("POST", `${rolloutPath(id)}/${encodeURIComponent(action)}`, { body: shown });
  }

  /** Says what rolling the rollout back would change, and starts nothing. */
  proposeRolloutRollback(id: string): Promise<Api.RolloutRollback> {
    return this.http.json("GET", `${rolloutPath(id)}/rollback`, mayFetch);
  }

  /** A rollout's violations of policies, each with its stacks. */
  rolloutViolations(id: string): Promise<Api.Page<Api.ViolationGroup>> {
    return this.http.json("GET", `${rolloutPath(id)}/violations`);
  }

  /** Starts the checks of the stack's last `up`. The answer says where their results will appear. */
  async startChecks(stack: string): Promise<Api.CheckRequest> {
    return this.http.json("POST", `${stackPath(stack)}/check`);
  }

  /** Runs the stack's checks now, and resolves with one measurement for each, whatever its outcome. */
  async check(stack: string, { signal }: { signal?: AbortSignal } = {}): Promise<Api.Measurement[]> {
    return waitForChecks(this.http, await this.startChecks(stack), signal);
  }

  /** How each check stands on the stacks that the rollout has deployed. */
  rolloutChecks(id: string): Promise<Api.Page<Api.RolloutCheck>> {
    return this.http.json("GET", `${rolloutPath(id)}/checks`);
  }

  /** The measurements of a deployment's checks, newest first. */
  measurements(id: string, filter: Paging & Api.MeasurementFilter = {}): Promise<Api.Page<Api.Measurement>> {
    return this.http.json("GET", `${deploymentPath(id)}/measurements`, { query: filter });
  }

  async stackMeasurements(
    stack: string,
    filter: Paging & Api.MeasurementFilter = {},
  ): Promise<Api.Page<Api.Measurement>> {
    return this.http.json("GET", `${stackPath(stack)}/measurements`, { query: filter });
  }

  rolloutMeasurements(id: string, filter: Paging & Api.MeasurementFilter = {}): Promise<Api.Page<Api.Measurement>> {
    return this.http.json("GET", `${rolloutPath(id)}/measurements`, { query: filter });
  }

  /** Makes the fleet match a list of tenants. With `dryRun`, it only says what that would take. */
  apply(request: Api.ApplyRequest): Promise<Api.ApplyResult> {
    return this.http.json("POST", "/apply", { ...mayFetch, body: request });
  }

  /** Changes the settings of every stack that matches. */
  configureMany(
    scope: Pick<StackFilter, "selector" | "project" | "program">,
    patch: Api.StackPatchInput,
  ): Promise<{ stacks: string[] }> {
    return this.http.json("PATCH", "/stacks", { ...mayFetch, query: scope, body: patch });
  }

  /** Searches the resources of every stack. */
  resources(filter: ResourceFilter & { project?: string } = {}): Promise<Api.Page<Api.Resource>> {
    return this.http.json("GET", "/resources", { query: filter });
  }

  async stackResources(stack: string, filter: ResourceFilter = {}): Promise<Api.Page<Api.Resource>> {
    return this.http.json("GET", `${stackPath(stack)}/resources`, { query: filter });
  }

  /** The changes of one resource, or of all the stack's. Newest first. */
  async history(stack: string, filter: Paging & { urn?: string } = {}): Promise<Api.Page<Api.HistoryEntry>> {
    return this.http.json("GET", `${stackPath(stack)}/history`, { query: filter });
  }

  /** By default, `from` is the stack's last good `up` before this deployment. */
  compare(id: string, options: { from?: string } = {}): Promise<Api.Comparison> {
    return this.http.json("GET", `${deploymentPath(id)}/compare`, { query: options });
  }

  /** Queues edits of the stack's state, or the restore of an earlier state. */
  async editState(stack: string, request: Api.StateRequest, options: Once = {}): Promise<Api.Deployment> {
    return this.queue(`${stackPath(stack)}/state`, request, options);
  }

  /** What `pulumi stack export` prints. */
  async state(stack: string, options: { showSecrets?: boolean; version?: number } = {}): Promise<Api.JsonObject> {
    return this.http.json("GET", `${stackPath(stack)}/state`, { query: options });
  }

  /** The stack's state versions in the store, newest first. */
  async stateVersions(stack: string, paging: Paging = {}): Promise<Api.Page<Api.StateVersion>> {
    return this.http.json("GET", `${stackPath(stack)}/state/versions`, { query: paging });
  }

  /** By default, `from` is the state version before this one. */
  async compareState(stack: string, version: number, options: { from?: number } = {}): Promise<Api.StateComparison> {
    return this.http.json("GET", `${stackPath(stack)}/state/versions/${version}/compare`, { query: options });
  }

  /** Queues the change from a passphrase or a key service to a key of the stack's own. */
  async rekey(stack: string, request: Api.RekeyRequest = {}, options: Once = {}): Promise<Api.Deployment> {
    return this.queue(`${stackPath(stack)}/state/rekey`, request, options);
  }

  /** Queues a move of the stack's state to another backend. */
  async moveState(stack: string, request: Api.MoveRequest, options: Once = {}): Promise<Api.Deployment> {
    return this.queue(`${stackPath(stack)}/state/move`, request, options);
  }

  /** Queues a move for each of many stacks. Sending it again finishes what is left, and repeats nothing. */
  moveStates(request: Api.GroupMoveRequest): Promise<Api.GroupMove> {
    return this.http.json("POST", "/state/move", { ...mayFetch, body: request });
  }

  /** Queues the stack's removal from Stackyard. Its resources and its state stay. */
  async release(stack: string, request: Api.ReleaseRequest = {}): Promise<Api.Deployment> {
    return this.queue(`${stackPath(stack)}/release`, request);
  }

  /** Erases all that is stored about a stack that is gone. */
  async purge(stack: string): Promise<{ deployments: number }> {
    return this.http.json("POST", `${stackPath(stack)}/purge`, mayFetch);
  }

  policies(): Promise<Api.Page<Api.Policy>> {
    return this.http.json("GET", "/policies");
  }

  /** What these rules, or else the service's own, would have said of a deployment. */
  testPolicies(id: string, policies?: Api.Policy[]): Promise<Api.Page<Api.Violation>> {
    return this.http.json("POST", `${deploymentPath(id)}/policy-test`, { body: { policies } });
  }

  sharedSets(): Promise<Api.Page<Api.SharedSet>> {
    return this.http.json("GET", "/shared-values");
  }

  sharedSet(name: string, options: { showSecrets?: boolean } = {}): Promise<Api.SharedSet> {
    return this.http.json("GET", sharedPath(name), { query: options });
  }

  /** Makes or changes a set of shared values. Each stack gets it with its next `up`. */
  share(name: string, patch: Api.SharedPatch): Promise<Api.SharedSet> {
    return this.http.json("PATCH", sharedPath(name), { body: patch });
  }

  unshare(name: string): Promise<Api.SharedSet> {
    return this.http.json("DELETE", sharedPath(name));
  }

  /** With `pending`, only the stacks that do not run with the set's present values. */
  sharedStacks(name: string, filter: Paging & { pending?: boolean } = {}): Promise<Api.Page<Api.SharedUse>> {
    return this.http.json("GET", `${sharedPath(name)}/stacks`, { query: filter });
  }

  /** The maintenance windows, each with its stacks. */
  windows(): Promise<Api.Page<Api.WindowUse>> {
    return this.http.json("GET", "/windows");
  }

  freezes(): Promise<Api.Page<Api.Freeze>> {
    return this.http.json("GET", "/freezes");
  }

  freeze(request: Api.FreezeRequest, { idempotencyKey = randomKey() }: Once = {}): Promise<Api.Freeze> {
    return this.http.json("POST", "/freezes", { body: request, idempotencyKey });
  }

  liftFreeze(id: string): Promise<Api.Freeze> {
    return this.http.json("DELETE", `/freezes/${encodeURIComponent(id)}`);
  }

  /** Lets a queued deployment pass its stack's window and any freeze. */
  override(id: string, reason: string): Promise<Api.Deployment> {
    return this.http.json("POST", `${deploymentPath(id)}/override`, { body: { reason } });
  }

  overrideRollout(id: string, reason: string): Promise<Api.Rollout> {
    return this.http.json("POST", `${rolloutPath(id)}/override`, { body: { reason } });
  }

  /** Counts of the fleet, and how it is spread over versions. */
  overview(): Promise<Api.Overview> {
    return this.http.json("GET", "/overview");
  }

  workers(): Promise<Api.Page<Api.Worker>> {
    return this.http.json("GET", "/workers");
  }

  /** The credential profiles that the caller may use. */
  profiles(): Promise<Api.Page<Api.ProfileInfo>> {
    return this.http.json("GET", "/profiles");
  }

  /** The caller's name and rights. */
  me(): Promise<Api.Me> {
    return this.http.json("GET", "/me");
  }

  /** The answer's `token` is shown this once, so a repeat with the same idempotency key is refused. */
  createToken(request: Api.TokenRequest, { idempotencyKey }: Once = {}): Promise<Api.NewToken> {
    return this.http.json("POST", "/tokens", { body: request, idempotencyKey });
  }

  /** Newest first. With `ended`, also those that are revoked or expired. */
  tokens(filter: Paging & { kind?: Api.Token["kind"]; ended?: boolean } = {}): Promise<Api.Page<Api.Token>> {
    return this.http.json("GET", "/tokens", { query: filter });
  }

  revokeToken(id: string, removal: Api.Removal = {}): Promise<Api.RevokedToken> {
    return this.http.json("DELETE", `/tokens/${encodeURIComponent(id)}`, { query: removal });
  }

  /** What revoking the token would stop. */
  tokenWork(id: string): Promise<Api.TokenWork> {
    return this.http.json("GET", `/tokens/${encodeURIComponent(id)}/work`);
  }

  /** Trades a CI job's OIDC token for a short-lived one. The client needs no token for this. */
  tradeCiToken(idToken: string): Promise<Api.NewToken> {
    return this.http.json("POST", "/ci-tokens", { body: { idToken } });
  }

  signInMethods(): Promise<Api.SignInMethods> {
    return this.http.json("GET", "/sign-in");
  }

  /** Finishes a sign-in that began at `/auth/login` with a `state` and a `challenge`. */
  startSession(request: { query: string; state: string; verifier: string }): Promise<Api.NewToken> {
    return this.http.json("POST", "/sessions", { body: request });
  }

  /** In a browser: gets a session cookie that stands for this client's token. */
  startBrowserSession(): Promise<Api.Token> {
    return this.http.json("POST", "/sessions/browser");
  }

  signOut(): Promise<Api.Token> {
    return this.http.json("DELETE", "/sessions/current");
  }

  people(paging: Paging = {}): Promise<Api.Page<Api.Person>> {
    return this.http.json("GET", "/people", { query: paging });
  }

  /** Ends all of a person's sessions and tokens, and the work that runs for them. */
  removePerson(id: string, removal: Api.Removal = {}): Promise<Api.RemovedPerson> {
    return this.http.json("DELETE", `/people/${encodeURIComponent(id)}`, { query: removal });
  }

  /** What removing the person would stop. */
  personWork(id: string): Promise<Api.Page<Api.Work>> {
    return this.http.json("GET", `/people/${encodeURIComponent(id)}/work`);
  }

  /** Newest first. */
  audit(filter: Api.AuditFilter & Paging = {}): Promise<Api.Page<Api.AuditEntry>> {
    return this.http.json("GET", "/audit", { query: filter });
  }

  /** The keys that sign runs' tokens for clouds. */
  signingKeys(): Promise<Api.Page<Api.SigningKey>> {
    return this.http.json("GET", "/signing-keys");
  }

  /** With `revoke`, every key is replaced at once, and the tokens of runs in progress stop working. */
  rotateSigningKeys(options: { revoke?: boolean } = {}): Promise<Api.Page<Api.SigningKey>> {
    return this.http.json("POST", "/signing-keys/rotate", { body: options });
  }

  private queue(path: string, body?: object, { idempotencyKey = randomKey() }: Once = {}): Promise<Api.Deployment> {
    return this.http.json("POST", path, { body, idempotencyKey });
  }
}

/** Reads every page of a list: `await all((cursor) => client.stacks({ cursor }))`. */
export async function all<T>(read: (cursor: string | undefined) => Promise<Api.Page<T>>): Promise<T[]> {
  let page = await read(undefined);
  const items = [...page.items];
  while (page.next !== null) {
    page = await read(page.next);
    items.push(...page.items);
  }
  return items;
}

/** 128 random bits. Browsers offer `crypto.randomUUID` only to pages that came over HTTPS. */
function randomKey(): string {
  const bytes = crypto.getRandomValues(new Uint8Array(16));
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}
