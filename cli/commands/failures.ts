// Shows failures by cause, and retries them.
import type { Stackyard } from "../../client/sdk/client.js";
import type { FailureScope } from "../../model/failures/failures.js";
import type { RetryRequest } from "../../model/failures/retry.js";
import { stackIdOf } from "../../model/names.js";
import type { Rollout } from "../../model/rollouts/rollout.js";
import { requireYes } from "../confirm.js";
import { connect, readAll } from "../connect.js";
import type { ApiFlags } from "../declare/command.js";
import type { StartFlags } from "../declare/fleet.js";
import { printList, type ListFlags } from "../view/csv.js";
import { failureGroupLines } from "../view/failures.js";
import { destroyQuestion } from "../view/rollout.js";

export async function failures(flags: ApiFlags & ListFlags & FailureScope): Promise<void> {
  const client = connect(flags);
  const { project, selector, program } = flags;
  const scope = { project, selector, program };
  const groups = await readAll((page) => client.failures({ ...scope, ...page }));
  // A selector can hold an exclamation mark, which a shell would expand.
  const scopeFlags = Object.entries(scope).flatMap(([name, value]) => (value ? `--${name} '${value}'` : []));
  printList(groups, flags, {
    lines: (items) => failureGroupLines(items, scopeFlags),
    columns: ["cause", "count", "destroys", "since", "latest", "code", "message", "example"],
    cells: ({ example }) => ({ example: stackIdOf(example) }),
  });
}

export async function hasAnyFailed(client: Stackyard, { selector, project, program }: FailureScope): Promise<boolean> {
  return (await client.failures({ selector, project, program, limit: 1 })).items.length > 0;
}

/** A destroy is shown first, and only the failures that were shown are retried. */
export async function startRetry(client: Stackyard, pace: RetryRequest, flags: StartFlags): Promise<Rollout> {
  const { cause, selector, project, program, stack: stacks } = flags;
  const request: RetryRequest = { ...pace, failed: true, cause, selector, project, program, stacks };
  if (!flags.destroy) return client.startRollout(request);
  const proposal = await client.proposeRollout({ ...request, operation: "destroy" });
  await requireYes(destroyQuestion(proposal), flags);
  return client.startRollout({ ...request, operation: "destroy", deployments: proposal.confirmation.deployments });
}
