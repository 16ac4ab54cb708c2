// `stackyard state move` and `state rekey`, for one stack or for all that match.
import type { Stackyard } from "../../client/sdk/client.js";
import { ApiError } from "../../client/sdk/errors.js";
import type { Deployment } from "../../model/deployments/deployment.js";
import { messageOf } from "../../model/errors.js";
import { stackIdOf } from "../../model/names.js";
import { backendIdentity, STORE_BACKEND } from "../../model/state/backend.js";
import type { GroupMoveRequest, MoveOutcome, MoveRequest } from "../../model/state/request.js";
import { confirm, willAsk } from "../confirm.js";
import { connect, readAll } from "../connect.js";
import type { ManyFlags } from "../declare/state.js";
import { exitCodes } from "../exit-codes.js";
import { usageError } from "../request.js";
import { follow } from "../view/follow.js";
import { countOf, plain, printResult, say } from "../view/text.js";

type MoveFlags = ManyFlags & MoveRequest & { together?: boolean };

/** How many stacks the question before a move names. */
const STACKS_NAMED = 20;

export async function move(stacks: string[], flags: MoveFlags): Promise<number> {
  const { to, from, message, selector, project, together } = flags;
  requireOneChoice(stacks.length > 0, flags);
  const client = connect(flags);
  const [only] = stacks;
  if (only !== undefined && stacks.length === 1 && !together) {
    await confirm(`Move the state of ${only} to ${backendIdentity(to)}?`, flags);
    return follow(client, await client.moveState(only, { to, from, message }), flags);
  }

  const request = { to, from, message, selector, project, together, stacks: stacks.length > 0 ? stacks : undefined };
  const digest = willAsk(flags) ? await confirmMoves(client, request, flags) : undefined;
  const { items, alreadyThere } = await client.moveStates({ ...request, digest });
  const advice =
    "Run the same command again to finish. Until then, a stack cannot be updated if it reads one in another backend.";
  return report(client, items, flags, { done: "moved", leftOut: `${alreadyThere} already there`, advice });
}

/** Returns the digest of the stacks that were shown, so that no other joins them. */
async function confirmMoves(client: Stackyard, request: GroupMoveRequest, flags: MoveFlags): Promise<string> {
  const { items, digest } = await client.moveStates({ ...request, dryRun: true });
  const stacks = items.filter(({ status }) => status === "planned").map(({ stack }) => stack);
  const names = [...stacks.slice(0, STACKS_NAMED), ...(stacks.length > STACKS_NAMED ? ["…"] : [])].join(", ");
  const question = `Move the state of ${countOf(stacks.length, "stack")} to ${backendIdentity(request.to)}: ${names}?`;
  if (stacks.length > 0) await confirm(question, flags);
  return digest;
}

export async function rekey(stack: string | undefined, flags: ManyFlags): Promise<number> {
  const { selector, project, message } = flags;
  requireOneChoice(stack !== undefined, flags);
  const client = connect(flags);
  const ask = (stacks: string): Promise<void> =>
    confirm(`Encrypt the secrets of ${stacks} again, with a key that the store keeps?`, flags);
  if (stack !== undefined) {
    await ask(stack);
    return follow(client, await client.rekey(stack, { message }), flags);
  }

  const matching = await readAll((page) => client.stacks({ selector, project, ...page }));
  if (matching.length === 0) throw usageError("No stack matches.");
  const stacks = matching.filter(({ backend }) => backend === STORE_BACKEND).map(stackIdOf);
  if (stacks.length > 0) await ask(countOf(stacks.length, "stack"));
  const queued: MoveOutcome[] = [];
  for (const id of stacks) queued.push(await queueRekey(client, id, message));
  const leftOut = `${matching.length - stacks.length} not in the store`;
  return report(client, queued, flags, { done: "rekeyed", leftOut });
}

function requireOneChoice(namesStacks: boolean, { selector, project }: ManyFlags): void {
  const isByFilter = (selector ?? project) !== undefined;
  if (isByFilter === namesStacks) throw usageError("Give either a stack, or --selector or --project.");
}

/** The words of a summary. */
interface Summary {
  /** Such as "moved". */
  done: string;
  /** Counts the stacks that needed nothing. */
  leftOut: string;
  /** For when a deployment has not succeeded. */
  advice?: string;
}

/** Waits for each stack's deployment, and returns the exit code. One that fails stops no other. */
async function report(client: Stackyard, queued: MoveOutcome[], flags: ManyFlags, summary: Summary): Promise<number> {
  const outcomes: MoveOutcome[] = [];
  for (const accepted of queued) {
    const outcome = accepted.id === null || flags.detach ? accepted : outcomeOf(await client.wait(accepted.id));
    outcomes.push(outcome);
    if (!flags.json)
      say(plain([`${outcome.stack}:`, outcome.status, outcome.id, outcome.error].filter(Boolean).join(" ")));
  }

  const failed = outcomes.filter(({ error, status }) => error !== null || (!flags.detach && status !== "succeeded"));
  const done = `${outcomes.length - failed.length} ${flags.detach ? "queued" : summary.done}`;
  const counts = `${done}, ${failed.length} not ${summary.done}, ${summary.leftOut}.`;
  const advice = failed.some(({ id }) => id !== null) ? summary.advice : undefined;
  printResult(flags, outcomes, advice ? `${counts} ${advice}` : counts);
  return failed.length > 0 ? exitCodes.failed : exitCodes.succeeded;
}

async function queueRekey(client: Stackyard, stack: string, message: string | undefined): Promise<MoveOutcome> {
  try {
    return outcomeOf(await client.rekey(stack, { message }));
  } catch (error) {
    const isAboutStack = error instanceof ApiError && [403, 404, 409].includes(error.status);
    if (!isAboutStack) throw error;
    return { stack, id: null, status: "refused", error: messageOf(error) };
  }
}

function outcomeOf(deployment: Deployment): MoveOutcome {
  const { id, status, error } = deployment;
  return { stack: stackIdOf(deployment), id, status, error: error?.message ?? null };
}
