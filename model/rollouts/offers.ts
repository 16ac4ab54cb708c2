// The actions that make sense on a rollout as it stands, and what each would do.
import { sum } from "es-toolkit";
import { countOf } from "../text/count.js";
import type { MemberCounts, RolloutAction, RolloutOffer, RolloutPlan, RolloutStatus } from "./rollout.js";
import { actionsFor } from "./rules.js";

/** Waves count from 0. */
interface OfferFacts {
  plan: RolloutPlan;
  status: RolloutStatus;
  counts: MemberCounts;
  waves: MemberCounts[];
  openWave: number;
  approvedWave: number;
  /** The stacks that were skipped because one that had to go first has failed. */
  skippedAfterFailure: number;
  /** The stacks that count as failed because a check after their up was inconclusive. */
  inconclusive: number;
  /** It measures the checks of stacks that it has deployed. */
  isWatching: boolean;
  isRollback: boolean;
  /** The status of its newest rollback, if it has one. */
  rollbackStatus: RolloutStatus | undefined;
  /** Whether it has changed a stack in a way that can be undone. */
  hasWayBack: boolean;
}

/** Each gives undefined if the action would be refused, or would do nothing. */
const effects: Record<RolloutAction, (facts: OfferFacts) => Omit<RolloutOffer, "action"> | undefined> = {
  pause: () => ({ effect: "No more stacks will start. Those that are running will finish." }),
  resume: (facts) => ({ effect: effectOfResume(facts) }),
  approve: (facts) => {
    const wave = facts.waves.findIndex(({ pending }) => pending > 0);
    return { effect: `${willRun(facts.waves[wave]?.pending ?? 0, facts)}.`, wave: wave + 1 };
  },
  retry: (facts) => (facts.counts.failed > 0 && !facts.rollbackStatus ? { effect: effectOfRetry(facts) } : undefined),
  rollback: (facts) =>
    mayRollBack(facts)
      ? { effect: "The stacks that it changed get back their earlier version and values." }
      : undefined,
  cancel: (facts) => ({ effect: effectOfCancel(facts) }),
};

export function offersOf(facts: OfferFacts): RolloutOffer[] {
  const fitting = actionsFor(facts.status);
  return (Object.keys(effects) as RolloutAction[]).flatMap((action) => {
    const offer = fitting.includes(action) ? effects[action](facts) : undefined;
    return offer ? [{ action, ...offer }] : [];
  });
}

/** A rollback that has failed is retried. One that was cancelled cannot be, so another is offered. */
function mayRollBack({ hasWayBack, isRollback, rollbackStatus, counts }: OfferFacts): boolean {
  const isRolledBack = rollbackStatus !== undefined && rollbackStatus !== "cancelled";
  return hasWayBack && !isRollback && !isRolledBack && counts.running === 0;
}

function verbOf({ plan, isRollback }: OfferFacts): string {
  if (plan.dryRun) return "previewed";
  if (isRollback) return "rolled back";
  const verbs = { up: "deployed", destroy: "destroyed", refresh: "refreshed", "detect-drift": "checked for drift" };
  return verbs[plan.operation];
}

function willRun(amount: number, facts: OfferFacts, noun: string = "stack"): string {
  return `${countOf(amount, noun)} will be ${verbOf(facts)}`;
}

/** How many pending stacks can start without another approval, and the first wave that needs one. */
function pendingOf({ plan, waves, counts, openWave, approvedWave }: OfferFacts): { free: number; heldWave?: number } {
  if (!plan.approveWaves) return { free: counts.pending };
  const later = waves.flatMap(({ pending }, wave) => (wave > openWave && pending > 0 ? [wave] : []));
  const heldWave = later[approvedWave > openWave ? 1 : 0];
  return { free: sum(waves.slice(0, heldWave).map(({ pending }) => pending)), heldWave };
}

function effectOfResume(facts: OfferFacts): string {
  const { status, counts, inconclusive } = facts;
  const { free, heldWave } = pendingOf(facts);
  const failures = counts.failed - inconclusive;
  const sentences = [
    status === "halted" && failures > 0 && `This accepts ${countOf(failures, "failure")}. `,
    inconclusive > 0 && `${willRun(inconclusive, facts)} and checked again. `,
    facts.isWatching && "The checks must pass before it goes past this wave. ",
  ];
  const first = sentences.filter(Boolean).join("");
  if (free > 0) return `${first}${willRun(free, facts)}.${approvalAfter(heldWave)}`;
  if (heldWave === undefined) return `${first}No ${inconclusive > 0 ? "other " : ""}stack is left to start.`;
  return `${first}No stack will be ${verbOf(facts)} until wave ${heldWave + 1} is approved.`;
}

function effectOfRetry(facts: OfferFacts): string {
  const { free, heldWave } = pendingOf(facts);
  const others = free + facts.skippedAfterFailure;
  const rest = others > 0 ? `, and then up to ${countOf(others, "more stack")}` : "";
  return `${willRun(facts.counts.failed, facts, "failed stack")} again${rest}.${approvalAfter(heldWave)}`;
}

function approvalAfter(wave: number | undefined): string {
  return wave === undefined ? "" : ` Wave ${wave + 1} will wait for approval.`;
}

function effectOfCancel({ plan, counts }: OfferFacts): string {
  const running = countOf(counts.running, plan.dryRun ? "running preview" : "running deployment");
  const sentences = [
    counts.running > 0 && `${running} will be stopped.`,
    counts.pending > 0 && `${countOf(counts.pending, "stack")} will be skipped.`,
    plan.dryRun ? "The dry run can then not be shipped." : "What has changed so far stays.",
  ];
  return sentences.filter(Boolean).join(" ");
}
