import { omit } from "es-toolkit/object/omit";
import { pick } from "es-toolkit/object/pick";
import { setTimeout as sleep } from "node:timers/promises";
import type { Stackyard } from "../../client/sdk/client.js";
import { ApiError } from "../../client/sdk/errors.js";
import type { RetryRequest } from "../../model/failures/retry.js";
import type { ApplyRequest } from "../../model/fleet/fleet.js";
import type { RolloutProposal } from "../../model/rollouts/proposal.js";
import type { Rollout, RolloutAction, RolloutRequest, ShipRequest, Steering } from "../../model/rollouts/rollout.js";
import { movesByItself } from "../../model/rollouts/rules.js";
import { parseWaves } from "../../model/rollouts/waves-text.js";
import { confirm, requireYes, willAsk } from "../confirm.js";
import { connect, readAll } from "../connect.js";
import type { ApiFlags } from "../declare/command.js";
import type { PaceFlags, StartFlags } from "../declare/fleet.js";
import { exitCodes } from "../exit-codes.js";
import { codeNamedBy, readCode, readValues, schemaOfMatching } from "../request.js";
import { printList, type ListFlags } from "../view/csv.js";
import { NO_FAILURES } from "../view/failures.js";
import { destroyQuestion, rollbackQuestion, rolloutReportLines, rolloutTable, waveLines } from "../view/rollout.js";
import { watchOnScreen } from "../view/screen.js";
import { printResult } from "../view/text.js";

const pollMs = 500;

export function paceOf(flags: PaceFlags): Omit<ApplyRequest, "stacks"> {
  return {
    ...pick(flags, ["by", "maxParallel", "maxFailures", "onFailure", "approveWaves"]),
    ...pick(flags, ["allowDeletes", "rollbackOnFailure", "override", "message"]),
    waves: flags.waves === undefined ? undefined : parseWaves(flags.waves),
    soakSeconds: flags.soak,
    checks: flags.checks === false ? false : undefined,
  };
}

function scopeOf({ selector, project, program }: StartFlags): Pick<StartFlags, "selector" | "project" | "program"> {
  return { selector, project, program };
}

function operationOf({ destroy, refresh, detectDrift }: StartFlags): RolloutRequest["operation"] {
  if (destroy) return "destroy";
  if (refresh) return "refresh";
  return detectDrift ? "detect-drift" : "up";
}

export async function start(flags: StartFlags): Promise<number> {
  const client = connect(flags);
  const reason = await whyNothingToDo(client, flags);
  if (reason) {
    printResult(flags, null, reason);
    return exitCodes.succeeded;
  }
  const rollout = await startAsAsked(client, flags);
  if (!flags.detach) return follow(client, rollout, flags);
  printResult(flags, rollout, rollout.id);
  return exitCodes.succeeded;
}

function startAsAsked(client: Stackyard, flags: StartFlags): Promise<Rollout> {
  if (flags.from !== undefined) return ship(client, flags.from, flags);
  const isRetry = flags.failed || flags.cause !== undefined;
  return isRetry ? startRetry(client, flags) : startNew(client, flags);
}

async function whyNothingToDo(client: Stackyard, flags: StartFlags): Promise<string | undefined> {
  const first = { ...scopeOf(flags), limit: 1 };
  if (flags.stale && (await client.stacks({ ...first, stale: true })).items.length === 0) return "No stack is stale.";
  const retriesAll = flags.failed && flags.cause === undefined;
  return retriesAll && (await client.failures(first)).items.length === 0 ? NO_FAILURES : undefined;
}

async function startNew(client: Stackyard, flags: StartFlags): Promise<Rollout> {
  const { stale, promote, dryRun, stack: stacks, profile: profiles } = flags;
  const scope = scopeOf(flags);
  const code = readCode(flags);
  const values = await readValues(flags, async () => {
    const named = await codeNamedBy(client, code);
    return schemaOfMatching(client, { ...scope, program: named.program, q: stacks?.[0] }, named.version);
  });
  const work = { operation: operationOf(flags), ...code, promote, dryRun, profiles, ...values };
  const request = { ...paceOf(flags), ...scope, stacks, stale, ...work };
  const confirmation = flags.destroy && !dryRun ? await confirmDestroy(client, request, flags) : {};
  return client.startRollout({ ...request, ...confirmation });
}

/** A destroy is shown first, and only the failures that were shown are retried. */
async function startRetry(client: Stackyard, flags: StartFlags): Promise<Rollout> {
  const { cause, stack: stacks } = flags;
  const request: RetryRequest = { ...paceOf(flags), ...scopeOf(flags), failed: true, cause, stacks };
  if (!flags.destroy) return client.startRollout(request);
  const { deployments } = await confirmDestroy(client, { ...request, operation: "destroy" }, flags);
  return client.startRollout({ ...request, operation: "destroy", deployments });
}

/** Returns what was shown, so that a stack which starts to match meanwhile is not destroyed. */
async function confirmDestroy(
  client: Stackyard,
  request: RolloutRequest | ShipRequest | RetryRequest,
  flags: StartFlags,
): Promise<RolloutProposal["confirmation"]> {
  const proposal = await client.proposeRollout(request);
  await requireYes(destroyQuestion(proposal), flags);
  return proposal.confirmation;
}

async function ship(client: Stackyard, id: string, flags: StartFlags): Promise<Rollout> {
  const pace = omit(paceOf(flags), ["allowDeletes", "rollbackOnFailure", "checks"]);
  const { plan } = await client.rollout(id);
  if (plan.operation === "destroy") await confirmDestroy(client, { ...pace, from: id }, flags);
  return client.shipDryRun(id, pace);
}

/** A script is not asked, since it has named the rollout that it means. */
async function confirmRollback(client: Stackyard, id: string, flags: { yes?: boolean }): Promise<Steering> {
  if (!willAsk(flags)) return {};
  const rollback = await client.proposeRolloutRollback(id);
  await confirm(rollbackQuestion(rollback), flags);
  return rollback.confirmation;
}

/** Pauses, resumes, approves, cancels, retries or rolls back a rollout. */
export async function steer(
  action: RolloutAction,
  id: string,
  flags: ApiFlags & { detach?: boolean; yes?: boolean },
): Promise<number> {
  const client = connect(flags);
  const shown = action === "rollback" ? await confirmRollback(client, id, flags) : {};
  const rollout = await client.steerRollout(id, action, shown);
  const startsWork = action !== "pause" && action !== "cancel";
  if (startsWork && !flags.detach) return follow(client, rollout, flags);
  await reportRollout(client, rollout, flags);
  return exitCodes.succeeded;
}

export async function status(id: string, flags: ApiFlags & { follow?: boolean }): Promise<number> {
  const client = connect(flags);
  const rollout = await client.rollout(id);
  if (flags.follow) return follow(client, rollout, flags);
  await reportRollout(client, rollout, flags);
  return exitCodes.succeeded;
}

export async function list(flags: ApiFlags & ListFlags): Promise<void> {
  const { items } = await connect(flags).rollouts();
  const columns = ["id", "status", "reason", "version", "requestedBy", "createdAt", "finishedAt", "counts"] as const;
  printList(items, flags, { lines: rolloutTable, columns });
}

/** Shows a rollout until it ends or needs a person, prints its result, and returns the exit code. */
async function follow(client: Stackyard, first: Rollout, flags: ApiFlags): Promise<number> {
  const rollout = await watchRollout(client, first, flags);
  await reportRollout(client, rollout, flags);
  if (rollout.rolledBackBy && !first.rolledBackBy && !flags.json)
    await follow(client, await client.rollout(rollout.rolledBackBy), flags);
  return exitCodeOfRollout(rollout);
}

/** Returns the rollout as it is once it has ended, or needs a person. */
export function watchRollout(client: Stackyard, first: Rollout, flags: ApiFlags): Promise<Rollout> {
  const { id } = first;
  const commands = { cancel: `stackyard rollout cancel ${id}`, follow: `stackyard rollout status --follow ${id}` };
  return watchOnScreen(flags, commands, async (screen) => {
    const printed = new Set<string>();
    let rollout = first;
    while (isMoving(rollout)) {
      const lines = waveLines(rollout, { bars: screen.live });
      if (screen.live) screen.draw(lines);
      else screen.print(...lines.filter((line) => !printed.has(line)));
      for (const line of lines) printed.add(line);
      await sleep(pollMs);
      rollout = await reread(client, rollout);
    }
    return rollout;
  });
}

/** A rollout that is paused or halted counts as moving until its running deployments have ended, and its own rollback has started. */
function isMoving({ status, counts, rollbackDue }: Rollout): boolean {
  return movesByItself(status) || counts.running > 0 || rollbackDue;
}

/** While the API is out of reach, the rollout stays as it was last seen. */
async function reread(client: Stackyard, last: Rollout): Promise<Rollout> {
  try {
    return await client.rollout(last.id);
  } catch (error) {
    if (error instanceof ApiError && error.temporary) return last;
    throw error;
  }
}

export function exitCodeOfRollout({ status }: Rollout): number {
  if (status === "succeeded") return exitCodes.succeeded;
  return status === "failed" || status === "halted" ? exitCodes.failed : exitCodes.stopped;
}

export async function reportRollout(client: Stackyard, rollout: Rollout, flags: ApiFlags): Promise<void> {
  const { id, plan } = rollout;
  const failed = await readAll((page) => client.rolloutStacks(id, { status: "failed", ...page }));
  const skipped = await readAll((page) => client.rolloutStacks(id, { status: "skipped", ...page }));
  const findsChanges = plan.dryRun || plan.operation === "detect-drift";
  const changes = findsChanges ? await client.rolloutChanges(id) : undefined;
  const { items: violations } = await client.rolloutViolations(id);
  const { items: checks } = await client.rolloutChecks(id);
  printResult(
    flags,
    { ...rollout, failed, skipped, groups: changes?.items, violations, checks },
    rolloutReportLines(rollout, { failed, skipped }, changes?.items ?? [], violations, checks),
  );
}
