// A rollout moves when its workflow is woken: by the end of a member's deployment, by a person, or by the sweep.
import { clamp } from "es-toolkit";
import type { Wait } from "../../model/deployments/deployment.js";
import type { RolloutWait } from "../../model/deployments/plan.js";
import type { ErrorCode } from "../../model/errors.js";
import {
  isOver,
  moveBetweenWaves,
  movesByItself,
  nextRolloutMove,
  type RolloutMove,
  type RolloutState,
} from "../../model/rollouts/rules.js";
import {
  countMembers,
  findDueMembers,
  findMembers,
  findThrottled,
  hasMember,
  updateMembers,
} from "../../store/members.js";
import { findRolloutsBy, getRollout } from "../../store/rollouts.js";
import type { Db, MemberRow, RolloutRow } from "../../store/tables.js";
import { audit } from "../audit/record.js";
import { actorOfRollout } from "../identity/actors.js";
import { rollBackOnFailure } from "../rollbacks/on-failure.js";
import type { Service } from "../service.js";
import { transactOnRollout } from "../transaction.js";
import { deferClosedMembers, freezeOn, waitOfRollout } from "../windows/waits.js";
import { collectResults, startMember } from "./members.js";
import { changeRolloutStatus, whyRightsAreLost } from "./status.js";
import { placesOf } from "./throttling.js";
import { promoteShipped } from "./versions.js";
import { demandPassSince, readWatch, withMeasurements } from "./watch.js";

/** How long the workflow sleeps while members run. The end of each wakes it sooner. */
const LONG_SLEEP_MS = 3_600_000;

/**
 * Collects results, changes the status if it is time to, and starts the members that are due. Any worker may call it at
 * any time.
 */
export async function advanceRollout(service: Service, id: string): Promise<RolloutWait> {
  const firstRead = await getRollout(service.store.db, id);
  await deferClosedMembers(service.store.db, firstRead);
  // This is read first, so that a window which opens during this call ends the sleep at once.
  const wait = await waitOfRollout(service.store.db, firstRead);
  const startedAt = Date.now();
  const { rollout, due } = await transactOnRollout(service, id, async ({ db }, rollout) => {
    await collectResults(db, rollout);
    return { rollout, due: await makeMoves(db, rollout) };
  });

  if (rollout.rollback_due) await rollBackOnFailure(service, rollout);
  if (rollout.status === "halted" || isOver(rollout.status)) {
    for (const follower of await findRolloutsBy(service.store.db, "after_id", id))
      await service.workflows.wakeRollout(follower.id);
  }
  let allStarted = true;
  for (const member of due) {
    const started = await startMember(service, rollout, member);
    if (!started) allStarted = false;
  }
  // No deployment will end for a member that was refused, so nothing would wake the workflow.
  if (!allStarted) return { sleepMs: 0 };
  const { db } = service.store;
  return withMeasurements(db, rollout, await sleepOf(db, rollout, wait, startedAt));
}

async function sleepOf(db: Db, rollout: RolloutRow, wait: Wait | null, startedAt: number): Promise<RolloutWait> {
  if (rollout.status === "soaking") return { sleepMs: Math.max(1, (rollout.soak_until ?? 0) - Date.now()) };
  if (rollout.status === "running") {
    const [throttled] = await findThrottled(db, rollout.id, startedAt, 1);
    const until = Math.min(wait ? Date.parse(wait.until) : Infinity, throttled?.throttled_until ?? Infinity);
    return { sleepMs: clamp(until - Date.now(), 1, LONG_SLEEP_MS) };
  }
  return (await hasMember(db, rollout.id, { status: "running" })) ? { sleepMs: LONG_SLEEP_MS } : null;
}

/** Moves the rollout on until it has to wait, and returns the members to start. */
async function makeMoves(trx: Db, rollout: RolloutRow): Promise<MemberRow[]> {
  while (movesByItself(rollout.status)) {
    const state = await readState(trx, rollout);
    let move: RolloutMove<MemberRow> = nextRolloutMove(state, Date.now());
    if (move.kind === "endWave" && (await chooseOtherCanary(trx, rollout, state))) continue;
    if (move.kind === "endWave") move = await endWave(trx, rollout, state);

    switch (move.kind) {
      case "start":
        return move.members;
      case "openWave":
        await changeRolloutStatus(trx, rollout, "running", {
          open_wave: state.next?.wave,
          soak_until: null,
          checks_since: null,
        });
        break;
      case "soak":
        if (rollout.status === "soaking") return [];
        await changeRolloutStatus(trx, rollout, "soaking", { soak_until: move.until });
        await demandPassSince(trx, rollout, move.until);
        return [];
      case "stop": {
        const notPromoted = move.status === "succeeded" ? await promoteShipped(trx, rollout) : undefined;
        await changeRolloutStatus(trx, rollout, move.status, { reason: notPromoted ?? move.reason });
        if (state.refusal !== undefined && move.reason === state.refusal) await auditHalt(trx, rollout, state.refusal);
        return [];
      }
      default:
        return [];
    }
  }
  return [];
}

/** If every stack so far was skipped, nothing has been tested yet, so the next stack joins this wave as its canary. */
async function chooseOtherCanary(
  trx: Db,
  { id, open_wave: wave }: RolloutRow,
  { next, failures }: RolloutState<MemberRow>,
): Promise<boolean> {
  if (!next || failures > 0 || (await hasMember(trx, id, { status: "succeeded" }))) return false;
  await updateMembers(trx, id, { position: next.position }, { wave });
  return true;
}

function auditHalt(trx: Db, rollout: RolloutRow, message: string): Promise<void> {
  const entry = { target: rollout.id, via: `rollout ${rollout.id}`, refusal: { code: "forbidden", message } };
  return audit(trx, actorOfRollout(rollout), { action: "deployment.request", ...entry });
}

async function readState(trx: Db, rollout: RolloutRow): Promise<RolloutState<MemberRow>> {
  const { id, plan } = rollout;
  const now = Date.now();
  const newFailure = { status: "failed", forgiven: 0 } as const;
  const newFailures = await countMembers(trx, id, newFailure);
  const countWith = async (code: ErrorCode): Promise<number> =>
    newFailures === 0 ? 0 : countMembers(trx, id, { ...newFailure, error_code: code });
  return {
    plan: { ...plan, maxParallel: await placesOf(trx, rollout, now) },
    openWave: rollout.open_wave,
    approvedWave: rollout.approved_wave,
    soakUntil: rollout.soak_until,
    refusal: await whyRightsAreLost(trx, rollout),
    after: rollout.after_id === null ? undefined : await getRollout(trx, rollout.after_id),
    running: await findMembers(trx, id, { status: "running" }),
    next: (await findMembers(trx, id, { status: "pending" }, 1))[0],
    due: (await freezeOn(trx, rollout, now)) ? [] : await findDueMembers(trx, id, now, plan.maxParallel),
    failures: await countMembers(trx, id, { status: "failed" }),
    newFailures,
    byChecks: {
      failed: await countWith("check_failed"),
      inconclusive: await countWith("check_inconclusive"),
      unhealthy: await countWith("unhealthy"),
    },
    watch: await readWatch(trx, rollout),
    isRollback: rollout.rollback_of !== null,
  };
}

async function endWave(
  trx: Db,
  { id, open_wave: wave }: RolloutRow,
  state: RolloutState<MemberRow>,
): Promise<RolloutMove<never>> {
  const newFailure = { wave, status: "failed", forgiven: 0 } as const;
  const results = {
    anySucceeded: await hasMember(trx, id, { wave, status: "succeeded" }),
    anyFailed: await hasMember(trx, id, newFailure),
  };
  return moveBetweenWaves(state, results, Date.now());
}
