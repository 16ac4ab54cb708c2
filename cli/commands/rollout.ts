import { setTimeout as sleep } from "node:timers/promises";
import type { Stackyard } from "../../client/sdk/client.js";
import { ApiError } from "../../client/sdk/errors.js";
import type { ApplyRequest } from "../../model/fleet/fleet.js";
import { stackIdOf } from "../../model/names.js";
import type { Rollout, RolloutAction, RolloutRequest, StackChoice } from "../../model/rollouts/rollout.js";
import { parseWaves } from "../../model/rollouts/waves-text.js";
import type { StackSearch } from "../../model/stacks/stack.js";
import { requireYes } from "../confirm.js";
import { connect, readAll } from "../connect.js";
import type { ApiFlags } from "../declare/command.js";
import type { PaceFlags, StartFlags } from "../declare/fleet.js";
import { exitCodes } from "../exit-codes.js";
import { codeNamedBy, readCode, readValues, schemaOfMatching, usageError } from "../request.js";
import { printList, type ListFlags } from "../view/csv.js";
import { rolloutReportLines, rolloutTable, waveLines } from "../view/rollout.js";
import { onInterrupt, openScreen } from "../view/screen.js";
import { countOf, printResult } from "../view/text.js";

const pollMs = 500;

export function paceOf(flags: PaceFlags): Omit<ApplyRequest, "stacks"> {
  const { maxParallel, maxFailures, onFailure, approveWaves, allowDeletes, rollbackOnFailure, override, message } =
    flags;
  const timing = {
    waves: flags.waves === undefined ? undefined : parseWaves(flags.waves),
    by: flags.by,
    soakSeconds: flags.soak,
  };
  return {
    ...timing,
    maxParallel,
    maxFailures,
    onFailure,
    approveWaves,
    allowDeletes,
    rollbackOnFailure,
    override,
    message,
  };
}

function operationOf({ destroy, refresh, detectDrift }: StartFlags): RolloutRequest["operation"] {
  if (destroy) return "destroy";
  if (refresh) return "refresh";
  return detectDrift ? "detect-drift" : "up";
}

export async function start(flags: StartFlags): Promise<number> {
  const client = connect(flags);
  if (flags.stale && !(await isAnyStale(client, flags))) {
    printResult(flags, null, "No stack is stale.");
    return exitCodes.succeeded;
  }
  const rollout = await (flags.from === undefined ? startNew(client, flags) : ship(client, flags.from, flags));
  if (!flags.detach) return follow(client, rollout, flags);
  printResult(flags, rollout, rollout.id);
  return exitCodes.succeeded;
}

async function isAnyStale(client: Stackyard, { selector, project, program }: StartFlags): Promise<boolean> {
  return (await client.stacks({ selector, project, program, stale: true, limit: 1 })).items.length > 0;
}

async function startNew(client: Stackyard, flags: StartFlags): Promise<Rollout> {
  const { selector, project, promote, dryRun } = flags;
  const { program, ...code } = readCode(flags);
  const scope = { selector, project, program };
  const values = await readValues(flags, async () => {
    const named = await codeNamedBy(client, { program, ...code });
    return schemaOfMatching(client, { ...scope, program: named.program, q: flags.stack?.[0] }, named.version);
  });
  const choice = flags.destroy && !dryRun ? await confirmDestroy(client, scope, flags) : { stacks: flags.stack };
  const work = {
    operation: operationOf(flags),
    stale: flags.stale,
    ...code,
    promote,
    dryRun,
    profiles: flags.profile,
    ...values,
  };
  return client.startRollout({ ...paceOf(flags), ...scope, ...choice, ...work });
}

/** Returns the stacks that were shown, so that a stack which starts to match meanwhile is not destroyed. */
async function confirmDestroy(client: Stackyard, scope: StackSearch, flags: StartFlags): Promise<StackChoice> {
  // There is nothing to ask, since the API refuses a rollout that does not say which stacks it is for.
  if (!Object.values(scope).some(Boolean) && !flags.stack) return {};
  const matching = await readAll((page) => client.stacks({ ...scope, ...page }));
  const shown = matching.filter((stack) => stack.program !== null && (flags.stack?.includes(stackIdOf(stack)) ?? true));
  const stacks = flags.stack ?? shown.map(stackIdOf);
  if (stacks.length === 0) throw usageError("No deployed stack matches the selector, project and program.");
  await requireYes(`Destroy ${countOf(stacks.length, "stack")}: ${stacks.join(", ")}?`, flags);
  return { stacks, revisions: Object.fromEntries(shown.map((stack) => [stackIdOf(stack), stack.revision])) };
}

async function ship(client: Stackyard, id: string, flags: StartFlags): Promise<Rollout> {
  const { plan, counts } = await client.rollout(id);
  const stacks = countOf(counts.succeeded + counts.failed, "stack");
  if (plan.operation === "destroy") await requireYes(`Destroy the ${stacks} of ${id}?`, flags);
  const { waves, by, maxParallel, maxFailures, onFailure, soakSeconds, approveWaves, message, override } =
    paceOf(flags);
  return client.shipDryRun(id, {
    waves,
    by,
    maxParallel,
    maxFailures,
    onFailure,
    soakSeconds,
    approveWaves,
    message,
    override,
  });
}

/** Pauses, resumes, approves, cancels, retries or rolls back a rollout. */
export async function steer(
  action: RolloutAction,
  id: string,
  flags: ApiFlags & { detach?: boolean },
): Promise<number> {
  const client = connect(flags);
  const rollout = await client.steerRollout(id, action);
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
export async function watchRollout(client: Stackyard, first: Rollout, flags: ApiFlags): Promise<Rollout> {
  const screen = await openScreen(flags.json);
  const stopListening = onInterrupt(screen, {
    cancel: `stackyard rollout cancel ${first.id}`,
    follow: `stackyard rollout status --follow ${first.id}`,
  });
  const printed = new Set<string>();
  let rollout = first;
  try {
    while (isMoving(rollout)) {
      const lines = waveLines(rollout, { bars: screen.live });
      if (screen.live) screen.draw(lines);
      else screen.print(...lines.filter((line) => !printed.has(line)));
      for (const line of lines) printed.add(line);
      await sleep(pollMs);
      rollout = await reread(client, rollout);
    }
  } finally {
    stopListening();
    screen.close();
  }
  return rollout;
}

/** A rollout that is paused or halted counts as moving until its running deployments have ended, and its own rollback has started. */
function isMoving({ status, counts, rollbackDue }: Rollout): boolean {
  return status === "running" || status === "soaking" || counts.running > 0 || rollbackDue;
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
  printResult(
    flags,
    { ...rollout, failed, skipped, groups: changes?.items, violations },
    rolloutReportLines(rollout, { failed, skipped }, changes?.items ?? [], violations),
  );
}
