// Asking at the terminal before something is deleted or changed for good.
import { createInterface } from "node:readline/promises";
import type { Stackyard } from "../client/sdk/client.js";
import type { DestroyPlan } from "../model/deployments/destroy-plan.js";
import { errorFrom, StackyardError } from "../model/errors.js";
import { usageError } from "./request.js";
import { destroyPlanLines, rollbackPlanLines } from "./view/plans.js";
import { say } from "./view/text.js";

/** Whether there is a person at a terminal to ask, who has not said `--yes` already. */
export function willAsk(flags: { yes?: boolean }): boolean {
  return !flags.yes && Boolean(process.stdin.isTTY && process.stdout.isTTY) && !process.stdin.readableEnded;
}

/** Like `confirm`, but a script must say `--yes` too. It is for commands that act on many stacks, or erase. */
export async function requireYes(question: string, flags: { yes?: boolean }): Promise<void> {
  if (flags.yes || willAsk(flags)) return confirm(question, flags);
  throw usageError(`${question} There is no terminal to ask at, so nothing was done. If that is meant, add --yes.`);
}

/** Throws unless the answer is yes. A script is not asked, since it has named the one stack that it means. */
export async function confirm(question: string, flags: { yes?: boolean }): Promise<void> {
  if (!willAsk(flags)) return;
  const terminal = createInterface({ input: process.stdin, output: process.stdout });
  // Ctrl-C or Ctrl-D rejects the question, which counts as no.
  const answer = await terminal.question(`${question} [y/N] `).catch(() => "");
  terminal.close();
  if (!/^y(es)?$/i.test(answer.trim())) throw new StackyardError("cancelled", "Nothing was done.");
}

/**
 * Asks about one stack, and returns the revision that it had before the question, or undefined if nobody was asked. The
 * request sends that back, so a late answer does not act on a stack that has changed meanwhile.
 */
export async function confirmOnStack(
  client: Stackyard,
  stack: string,
  question: string,
  flags: { yes?: boolean },
): Promise<string | undefined> {
  if (!willAsk(flags)) return undefined;
  const { revision } = await client.stack(stack);
  await confirm(question, flags);
  return revision;
}

/** Shows the service's plan of a destroy, asks, and returns the fields that bind the request to that plan. */
export async function confirmDestroy(
  client: Stackyard,
  stack: string,
  flags: { yes?: boolean },
): Promise<{ ifRevision?: string; ifPlan?: string }> {
  if (!willAsk(flags)) return {};
  const plan = await client.destroyPlan(stack);
  say(...destroyPlanLines(plan));
  requireNoRefusal(plan);
  await confirm(`Destroy ${stack}?`, flags);
  return { ifRevision: plan.revision, ifPlan: plan.digest };
}

/** The same for a rollback. It returns the revision that the plan was made from. */
export async function confirmRollback(
  client: Stackyard,
  stack: string,
  flags: { yes?: boolean; to?: string },
): Promise<string | undefined> {
  if (!willAsk(flags)) return undefined;
  const plan = await client.rollbackPlan(stack, { to: flags.to });
  say(...rollbackPlanLines(plan));
  requireNoRefusal(plan);
  await confirm(`Roll back ${stack}?`, flags);
  return plan.revision;
}

/** Nobody should be asked to confirm what would then be refused. */
function requireNoRefusal({ refusal }: Pick<DestroyPlan, "refusal">): void {
  if (refusal) throw errorFrom(refusal);
}
