// `stackyard state move`, for one stack or for all that match.
import { all, type Stackyard } from "../../client/sdk/client.js";
import { ApiError } from "../../client/sdk/errors.js";
import { backendIdentity } from "../../model/backend.js";
import type { Deployment } from "../../model/deployment.js";
import { messageOf } from "../../model/errors.js";
import { stackIdOf } from "../../model/names.js";
import type { MoveRequest } from "../../model/state-request.js";
import { connect, largestPage, type ApiFlags } from "../connect.js";
import { exitCodes } from "../exit-codes.js";
import { usageError } from "../request.js";
import { follow, type FollowFlags } from "../view/follow.js";
import { confirm, countOf, plain, printJson, say } from "../view/text.js";

interface MoveFlags extends ApiFlags, FollowFlags, MoveRequest {
  selector?: string;
  project?: string;
  yes?: boolean;
}

interface Outcome {
  stack: string;
  id: string | null;
  status: Deployment["status"] | "refused";
  error: string | null;
}

export async function move(stack: string | undefined, flags: MoveFlags): Promise<number> {
  const { selector, project, to, from, message } = flags;
  const isForMany = (selector ?? project) !== undefined;
  if (isForMany === (stack !== undefined)) throw usageError("Give either a stack, or --selector or --project.");
  const client = connect(flags);
  const request = { to, from, message };
  if (stack === undefined) return moveMany(client, request, flags);
  await confirm(`Move the state of ${stack} to ${backendIdentity(to)}?`, flags);
  return follow(client, await client.moveState(stack, request), flags);
}

/** Each stack has its own move, so one that fails stops no other. A second run takes only those that are left. */
async function moveMany(client: Stackyard, request: MoveRequest, flags: MoveFlags): Promise<number> {
  const { selector, project } = flags;
  const target = backendIdentity(request.to);
  const matching = await all((cursor) => client.stacks({ selector, project, cursor, limit: largestPage }));
  if (matching.length === 0) throw usageError("No stack matches.");
  const stacks = matching.filter(({ backend }) => backend !== target).map(stackIdOf);
  if (stacks.length > 0) await confirm(`Move the state of ${countOf(stacks.length, "stack")} to ${target}?`, flags);

  const queued: Outcome[] = [];
  for (const stack of stacks) queued.push(await queue(client, stack, request));
  const outcomes: Outcome[] = [];
  for (const accepted of queued) {
    const outcome = accepted.id === null || flags.detach ? accepted : outcomeOf(await client.wait(accepted.id));
    outcomes.push(outcome);
    if (!flags.json)
      say(plain([`${outcome.stack}:`, outcome.status, outcome.id, outcome.error].filter(Boolean).join(" ")));
  }

  const failed = outcomes.filter(({ error, status }) => error !== null || (!flags.detach && status !== "succeeded"));
  const done = `${flags.detach ? "Queued" : "Moved"} ${outcomes.length - failed.length}`;
  if (flags.json) printJson(outcomes);
  else say(`${done}, not moved ${failed.length}, already there ${matching.length - stacks.length}.`);
  return failed.length > 0 ? exitCodes.failed : exitCodes.succeeded;
}

async function queue(client: Stackyard, stack: string, request: MoveRequest): Promise<Outcome> {
  try {
    return outcomeOf(await client.moveState(stack, request));
  } catch (error) {
    const isAboutStack = error instanceof ApiError && [403, 404, 409].includes(error.status);
    if (!isAboutStack) throw error;
    return { stack, id: null, status: "refused", error: messageOf(error) };
  }
}

function outcomeOf(deployment: Deployment): Outcome {
  const { id, status, error } = deployment;
  return { stack: stackIdOf(deployment), id, status, error: error?.message ?? null };
}
