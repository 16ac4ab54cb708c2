// Commands that act on accepted deployments, and repair stacks.
import { all, type Verdict } from "../../client/sdk/client.js";
import type { Deployment } from "../../model/deployment.js";
import { StackyardError } from "../../model/errors.js";
import { stackIdOf } from "../../model/names.js";
import { connect, findDeployment, type ApiFlags } from "../connect.js";
import { orphanAdvice } from "../view/deployment.js";
import { follow } from "../view/follow.js";
import { confirm, printJson, say, table } from "../view/text.js";

function report(deployment: Deployment, flags: ApiFlags, what: string): void {
  if (flags.json) printJson(deployment);
  else say(`${stackIdOf(deployment)}: ${deployment.operation} ${deployment.id} ${what}`);
}

export async function cancel(reference: string, flags: ApiFlags & { force?: boolean }): Promise<void> {
  const client = connect(flags);
  const before = await findDeployment(client, reference);
  const after = await client.cancel(before.id, { force: flags.force });
  const stopping = flags.force ? "is being killed." : "is stopping. Steps in flight finish first; --force kills them.";
  report(
    after,
    flags,
    before.finishedAt ? `had already ended: ${after.status}.` : after.finishedAt ? `is ${after.status}.` : stopping,
  );
}

async function decide(action: "approve" | "reject", reference: string, flags: ApiFlags & Verdict): Promise<void> {
  const client = connect(flags);
  const decided = await client[action]((await findDeployment(client, reference)).id, {
    comment: flags.comment,
    digest: flags.digest,
  });
  report(decided, flags, `is ${decided.approval?.decision}.`);
}

export const approve = (reference: string, flags: ApiFlags & Verdict): Promise<void> =>
  decide("approve", reference, flags);
export const reject = (reference: string, flags: ApiFlags & Verdict): Promise<void> =>
  decide("reject", reference, flags);

export async function orphans(stack: string | undefined, flags: ApiFlags): Promise<void> {
  const client = connect(flags);
  const items = await all((cursor) => client.orphans(stack, { cursor, limit: 500 }));
  if (flags.json) return printJson(items);
  if (items.length === 0) return say("There are no possible orphans.");
  say(
    ...table([["STACK", "FOUND", "URN"], ...items.map((item) => [stackIdOf(item), item.foundAt, item.urn])]),
    "",
    ...orphanAdvice,
  );
}

function stackOfUrn(urn: string): string {
  const [, stack, project] = /^urn:pulumi:([^:]+)::([^:]+)::/.exec(urn) ?? [];
  if (!stack || !project)
    throw new StackyardError(
      "invalid_request",
      "That is not a URN. `stackyard orphans` lists them; quote one that holds a $.",
    );
  return stackIdOf({ project, stack });
}

export async function adopt(urn: string, id: string, flags: ApiFlags): Promise<number> {
  const client = connect(flags);
  return follow(client, await client.adopt(stackOfUrn(urn), urn, id), flags);
}

export async function dismiss(urn: string, flags: ApiFlags): Promise<void> {
  const { items } = await connect(flags).dismiss(stackOfUrn(urn), urn);
  if (flags.json) printJson(items);
  else say(`Dismissed. Possible orphans left on ${stackOfUrn(urn)}: ${items.length}`);
}

export async function unlock(stack: string, flags: ApiFlags & { yes?: boolean }): Promise<number> {
  const client = connect(flags);
  await confirm(
    `If the lock's holder is still running, the state of ${stack} can lose resources. Remove the lock?`,
    flags,
  );
  return follow(client, await client.unlock(stack), flags);
}
