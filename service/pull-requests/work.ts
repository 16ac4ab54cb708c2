// What is started for a pull request's commit, and ended when the request moves on or closes.
import { z } from "zod";
import { orRefusal, StackyardError } from "../../model/errors.js";
import type { PullRequestWork } from "../../model/pull-requests/pull-request.js";
import { planShape } from "../../model/rollouts/rollout.js";
import { isOver } from "../../model/rollouts/rules.js";
import { withoutUrlCredentials } from "../../model/sources/source.js";
import type { Forge, PullRequest } from "../../programs/forges/forge.js";
import type { NewVersion, SourceScan } from "../../programs/versions/make.js";
import type { PullRequestRow } from "../../store/code-tables.js";
import { findProgram } from "../../store/programs.js";
import { lockRollout } from "../../store/rollouts.js";
import { deletePullRequest, savePullRequest } from "../../store/sources.js";
import { basisOf } from "../deployments/basis.js";
import { findMatchingStacks } from "../rollouts/check.js";
import { createRollout, type NewRollout } from "../rollouts/start.js";
import { cancelRollout } from "../rollouts/status.js";
import type { Service } from "../service.js";
import { recordCommitVersions, storeCommit } from "../sources/fetch.js";
import { looksLikeCommit, withCloneOf } from "../sources/remote.js";
import { actorOfSource } from "../sources/stored-plan.js";
import { transact, type Transaction } from "../transaction.js";
import type { PreviewedSource } from "./follow.js";
import { cancelStatuses, commitsWithOpenStatus } from "./report.js";
import { deployReviewStack, expireReviewStack } from "./review-stack.js";

/** The dry runs are stored with the pull request's row, so a crash starts them neither twice nor never. */
export async function startPullRequest(
  service: Service,
  source: PreviewedSource,
  request: PullRequest,
  earlier?: PullRequestRow,
): Promise<PullRequestRow> {
  const { refusal, versions = [], broken = [] } = await readCode(service, source, request);
  const work: PullRequestWork = {
    refusal,
    errors: broken.map(({ error }) => withoutUrlCredentials(error)),
    previews: [],
    superseded: earlier && commitsWithOpenStatus(earlier).filter((commit) => commit !== request.commit),
  };
  const dryRuns = new Map<NewVersion, NewRollout>();
  for (const version of versions) {
    const program = await findProgram(service.store.db, version.info.name);
    const isChanged = !program || (program.source === source.name && program.latest !== version.id);
    if (isChanged) dryRuns.set(version, await dryRunOf(service, source, request, version));
  }
  if (!refusal) work.review = await deployReviewStack(service, source, request, versions);

  return transact(service, async (tx) => {
    if (earlier) await stopPreviews(tx, source, earlier, "the pull request has a newer commit");
    for (const [{ id, info }, dryRun] of dryRuns) {
      const rollout = dryRun.stacks.length > 0 ? await createRollout(tx, actorOfSource(source), dryRun) : undefined;
      work.previews.push({ program: info.name, version: id, rollout: rollout?.id ?? null });
    }
    const row = {
      source: source.name,
      number: request.number,
      git_commit: request.commit,
      work,
      reported: null,
      comment_id: earlier?.comment_id ?? null,
    };
    await savePullRequest(tx.db, row);
    return row;
  });
}

/**
 * A preview runs the code with the stacks' credentials. So it must be code that somebody with the right to push has put
 * on a branch. If git is down, this throws and the next poll tries again.
 */
async function readCode(
  service: Service,
  source: PreviewedSource,
  { isFork, commit }: PullRequest,
): Promise<Partial<SourceScan> & { refusal?: string }> {
  if (service.settings.isDev && !service.codeCache.sandbox) {
    return { refusal: "A dev server previews a pull request only with the setting engine.sandbox" };
  }
  if (isFork) return { refusal: "A pull request from a fork is not previewed" };
  const stored = await withCloneOf(service, source, async (clone) => {
    await clone.fetch();
    const hash = looksLikeCommit(commit) ? await clone.findCommit(commit) : undefined;
    return hash === undefined ? undefined : orRefusal(storeCommit(service, clone, hash));
  });
  if (!stored) return { refusal: "A commit that is on no branch of the repository is not previewed" };
  const scan =
    stored instanceof StackyardError ? stored : await orRefusal(recordCommitVersions(service, source, stored));
  return scan instanceof StackyardError ? { broken: [{ name: "", entry: "", error: scan.message }] } : scan;
}

/** The sample is the first stacks by name, so that each commit is previewed on the same ones. */
async function dryRunOf(
  service: Service,
  source: PreviewedSource,
  { number }: PullRequest,
  { id, info }: NewVersion,
): Promise<NewRollout> {
  const { selector, project, sample } = source.pullRequests;
  const message = `Pull request ${number} of ${source.name}`;
  const given = { selector, project, program: info.name, version: id, dryRun: true, maxFailures: sample, message };
  const plan = z.object(planShape).parse(given);
  const matching = await findMatchingStacks(service, actorOfSource(source), plan);
  const stacks = matching
    .filter(({ pinned }) => !pinned)
    .slice(0, sample)
    .map((stack) => ({ id: stack.id, basis: { ...basisOf(stack), selector } }));
  return { plan, change: {}, versions: { [info.name]: id }, stacks };
}

/** The row goes last, so that the next poll tries again if the forge does not take the statuses. */
export async function closePullRequest(
  service: Service,
  source: PreviewedSource,
  forge: Forge,
  row: PullRequestRow,
): Promise<void> {
  await expireReviewStack(service, source, row.number);
  await transact(service, (tx) => stopPreviews(tx, source, row, "the pull request was closed"));
  await cancelStatuses(forge, row, commitsWithOpenStatus(row), "The pull request was closed");
  await deletePullRequest(service.store.db, row);
}

async function stopPreviews(
  tx: Transaction,
  source: PreviewedSource,
  row: PullRequestRow,
  reason: string,
): Promise<void> {
  for (const { rollout: id } of row.work.previews) {
    const rollout = id === null ? undefined : await lockRollout(tx.db, id);
    if (rollout && !isOver(rollout.status)) await cancelRollout(tx, actorOfSource(source), rollout, reason);
  }
}
