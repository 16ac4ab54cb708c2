// A stack of its own for each pull request, which runs its code until it closes.
import { orRefusal, StackyardError } from "../../model/errors.js";
import { stackIdOf } from "../../model/names.js";
import type { PullRequestWork } from "../../model/pull-requests/pull-request.js";
import type { ReviewStack } from "../../model/sources/source.js";
import type { StackPatch } from "../../model/stacks/stack.js";
import { readSetting } from "../../programs/files/read-value.js";
import type { PullRequest } from "../../programs/forges/forge.js";
import type { NewVersion } from "../../programs/versions/make.js";
import { labelsOf } from "../../store/labels.js";
import { findStack } from "../../store/stacks.js";
import type { Db } from "../../store/tables.js";
import { submitDeployment } from "../deployments/submit.js";
import type { Service } from "../service.js";
import { actorOfSource } from "../sources/stored-plan.js";
import { configureStack } from "../stacks/configure.js";
import type { PreviewedSource } from "./follow.js";

/** A stack without this label was made by somebody else, and is neither deployed nor destroyed for a pull request. */
const LABEL = "pull-request";

interface Review {
  settings: ReviewStack;
  stackId: string;
  label: string;
}

function reviewOf({ name, pullRequests }: PreviewedSource, number: number): Review | undefined {
  const settings = pullRequests.reviewStack;
  if (!settings) return undefined;
  const stackId = stackIdOf({ project: settings.project, stack: `pr-${number}` });
  return { settings, stackId, label: `${name}.${number}` };
}

export async function deployReviewStack(
  service: Service,
  source: PreviewedSource,
  { number }: PullRequest,
  versions: NewVersion[],
): Promise<PullRequestWork["review"]> {
  const review = reviewOf(source, number);
  if (!review) return undefined;
  const result = await orRefusal(deploy(service, source, review, versions));
  if (!(result instanceof StackyardError)) return { stack: review.stackId, deployment: result };
  service.log.warn({ source: source.name, stack: review.stackId }, result.message);
  return { stack: review.stackId, deployment: null, errorCode: result.code };
}

/** Returns the deployment's ID. */
async function deploy(
  service: Service,
  source: PreviewedSource,
  review: Review,
  versions: NewVersion[],
): Promise<string> {
  const { db } = service.store;
  const { settings, stackId, label } = review;
  const { program, inputs, profiles } = settings;
  const version = versions.find(({ info }) => info.name === program)?.id;
  if (!version) throw new StackyardError("unknown_program", `The pull request has no program "${program}" that loads.`);
  const exists = (await findStack(db, stackId))?.listed;
  if (exists && !(await isOurs(db, review))) {
    throw new StackyardError("forbidden", `${stackId} lacks the label ${LABEL}=${label}, so it is left alone.`);
  }
  const secrets: Record<string, string> = {};
  for (const [name, value] of Object.entries(settings.secrets)) {
    secrets[name] = await readSetting(value, `The review stack's secret "${name}"`, service.settings);
  }

  // It is pinned, so that no rollout takes it off the pull request's code.
  const actor = actorOfSource(source);
  const patch: StackPatch = { labels: { [LABEL]: label }, pinned: true, ttlSeconds: null };
  // A later change of the setting moves no stack, since its state may be out of the new pool's reach.
  if (settings.pool !== undefined && !exists) patch.pool = settings.pool;
  await configureStack(service, actor, stackId, patch, true);
  const request = { operation: "up", program, version, inputs, secrets, profiles, allowDeletes: true } as const;
  return (await submitDeployment(service, actor, { stackId, request })).id;
}

/** Expiry does the rest: it waits for the queue, keeps to the guards, and tries again if the destroy fails. */
export async function expireReviewStack(service: Service, source: PreviewedSource, number: number): Promise<void> {
  const review = reviewOf(source, number);
  if (!review || !(await isOurs(service.store.db, review))) return;
  const result = await orRefusal(
    configureStack(service, actorOfSource(source), review.stackId, { ttlSeconds: 1 }, false),
  );
  if (result instanceof StackyardError) service.log.warn({ stack: review.stackId }, `It is kept. ${result.message}`);
}

async function isOurs(db: Db, { stackId, label }: Review): Promise<boolean> {
  return (await labelsOf(db, stackId))[LABEL] === label;
}
