// The commands that decide what becomes of an accepted deployment: cancel, approve and reject.
import type { Verdict } from "../../client/sdk/types.js";
import type { Deployment } from "../../model/deployments/deployment.js";
import { connect, findDeployment } from "../connect.js";
import type { ApiFlags } from "../declare/command.js";
import { subjectOf } from "../view/deployment.js";
import { printResult } from "../view/text.js";

export async function cancel(reference: string, flags: ApiFlags & { force?: boolean }): Promise<void> {
  const client = connect(flags);
  const before = await findDeployment(client, reference);
  const after = await client.cancel(before.id, { force: flags.force });

  if (before.finishedAt) report(after, flags, `had already ended: ${after.status}.`);
  else if (after.finishedAt) report(after, flags, `is ${after.status}.`);
  else if (flags.force) report(after, flags, "is being killed.");
  else report(after, flags, "is stopping once its current steps finish. To stop it at once, add --force.");
}

export async function decide(
  decision: "approve" | "reject",
  reference: string,
  flags: ApiFlags & Verdict,
): Promise<void> {
  const client = connect(flags);
  const { id } = await findDeployment(client, reference);
  const decided = await client[decision](id, { comment: flags.comment, digest: flags.digest });
  const { approval } = decided;
  const waits = `has ${approval?.approvedBy.length} of the ${approval?.needed} approvals that it needs.`;
  report(decided, flags, approval?.decision ? `is ${approval.decision}.` : waits);
}

function report(deployment: Deployment, flags: ApiFlags, outcome: string): void {
  printResult(flags, deployment, `${subjectOf(deployment)} ${deployment.id} ${outcome}`);
}
