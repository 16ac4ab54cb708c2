import { isEqual, uniq } from "es-toolkit";
import { meantOperation, traitsOf } from "../model/deployments/operations.js";
import type { StackState } from "../model/deployments/plan.js";
import { stackNotFound, StackyardError } from "../model/errors.js";
import { canonical } from "../model/json.js";
import { FEWEST_FOR_TOTAL_LOSS } from "../model/runs/loss.js";
import type { StateFacts } from "../model/runs/run.js";
import { backendIdentity } from "../model/state/backend.js";
import { rememberedSpec } from "../service/deployments/queue.js";
import { recordStep } from "../service/deployments/steps.js";
import { hasUnreadOutputs } from "../service/graph/outputs.js";
import { comparesCode } from "../service/runs/effects.js";
import { recordReading } from "../service/state/readings.js";
import { checkProgram } from "../service/versions/open.js";
import { secretTextsIn } from "../state/secrets/values.js";
import { countResources, headerOf, pendingCreates, pluginsOf, resourcesOf, type State } from "../state/snapshot.js";
import type { DeploymentRow, StackRow } from "../store/tables.js";
import { hasRemoteConfig } from "./config/stack-file.js";
import { leavesOwnFolder } from "./jobs/module-folder.js";
import { ensurePlugins } from "./jobs/plugins.js";
import { prepareCode } from "./jobs/prepare-code.js";
import { summaryOf } from "./read-inventory.js";
import type { Context } from "./session/context.js";
import { currentRows } from "./session/rows.js";
import { openSession, type Session } from "./session/session.js";
import { recordingFailure } from "./session/steps.js";
import { obstacleInGit, obstacleInProject } from "./state/obstacles.js";
import { findRevealedState } from "./state/read.js";
import { listMovedAway, requireNoOutdatedCopy } from "./state/upstreams.js";

/** Plain `pulumi` may have changed the state, so what was read from it is not trusted for longer than this. */
const FACTS_LAST_MS = 10 * 60_000;

/**
 * Installs the program's packages and the plugins that it or the state needs. Returns what the workflow must know of
 * the state to choose its steps.
 */
export async function installPlugins(context: Context, id: string): Promise<StackState> {
  const step = { name: "installPlugins", startedAt: Date.now() } as const;
  const { row, stack } = await currentRows(context, id);
  return recordingFailure(context, id, step, async () => {
    const session = await openSession(context, stack, row);
    // A change of a secret output shows only against the value from before.
    const recent = (await hasUnreadOutputs(context.store.db, stack)) ? undefined : recentFacts(stack, row);
    const facts = recent ?? (await readFacts(session, row));
    const { runsProgram, remembersRequest } = traitsOf(row.operation);
    const startsEngine = runsProgram || (facts !== null && !traitsOf(meantOperation(row.operation)).editsState);
    if (startsEngine) await requireUpdatable(session, facts === null);
    await requireNoOutdatedCopy(session, row);
    const checked = runsProgram ? await checkProgram(context, session.spec, stack) : undefined;
    const wanted = checked ? (await prepareCode(session, checked)).plugins : [];
    const installed = await ensurePlugins(session, [...wanted, ...(facts?.plugins ?? [])]);
    const notice = installed.length > 0 ? `installed the plugins ${installed.join(", ")}` : undefined;
    await recordStep(context, id, { ...step, status: "succeeded", notice });

    // Resources that another program made would all be deleted by a mistaken `up`.
    const madeByAnother = stack.resources > 0 && (Boolean(stack.guarded) || stack.program !== row.program);
    const wouldMove =
      hasOtherRegion(session) || (checked !== undefined && (await leavesOwnFolder(session, checked.version)));
    const refusesDeletes = remembersRequest && (madeByAnother || wouldMove) && !session.options.allowDeletes;
    return {
      exists: facts !== null,
      empty: stack.resources === 0,
      refusesDeletes,
      protects: Boolean(facts?.protects) || (runsProgram && (await mayReadStaleCopy(session))),
      rehearsesRefresh: rehearsesRefresh(session, row, facts),
      comparesCode: comparesCode(row, stack, "preview"),
    };
  });
}

async function requireUpdatable(session: Session, isNew: boolean): Promise<void> {
  const obstacle = (await obstacleInProject(session)) ?? (isNew ? obstacleInGit(session) : undefined);
  if (obstacle) throw new StackyardError("backend_mismatch", obstacle);
}

/**
 * Whether a profile's config, such as its region, has changed since the last `up`. One edit of the settings affects
 * every stack with that profile, and Pulumi would replace their resources.
 */
function hasOtherRegion({ context, stack, spec, profiles }: Session): boolean {
  const keepsProfiles = isEqual(spec.profiles, rememberedSpec(context.store, stack).profiles);
  return (
    keepsProfiles &&
    stack.resources > 0 &&
    stack.profile_config !== null &&
    stack.profile_config !== canonical(profiles.config)
  );
}

/** A preview catches a reference to the outdated copy of a moved stack before any change. */
async function mayReadStaleCopy(session: Session): Promise<boolean> {
  return !session.stored && (await listMovedAway(session)).length > 0;
}

/**
 * Whether to try the refresh in memory first, to see if it would drop too many resources. The store needs no trial,
 * since it checks a refresh before it saves it.
 */
function rehearsesRefresh({ stored, stack, options }: Session, row: DeploymentRow, facts: StateFacts | null): boolean {
  if (stored || options.refresh === false || !traitsOf(row.operation).changesResources) return false;
  // `resources` includes the stack's own resource, hence `>` and not `>=`.
  return Boolean(facts?.protects) || stack.resources > FEWEST_FOR_TOTAL_LOSS;
}

function recentFacts({ facts, program }: StackRow, row: DeploymentRow): StateFacts | undefined {
  if (!facts || program === null) return undefined;
  // A destroy must see a protection that plain `pulumi` has only just added.
  const { destroysStack, editsState } = traitsOf(meantOperation(row.operation));
  if (destroysStack || editsState) return undefined;
  return Date.now() - facts.readAt < FACTS_LAST_MS ? facts : undefined;
}

/** Reads the stack's state, and records what it holds. Null when the backend has no such stack. */
async function readFacts(session: Session, row: DeploymentRow): Promise<StateFacts | null> {
  const { context, stack, options } = session;
  const { runsProgram, destroysStack } = traitsOf(row.operation);
  const backend = backendIdentity(session.backend.url);
  const state = await findRevealedState(session);
  if (!state && !destroysStack && !runsProgram) throw stackNotFound(stack.id);

  const resources = countResources(state);
  const madeElsewhere = stack.program === null && resources > 0;
  if (madeElsewhere && destroysStack && !options.allowDeletes) {
    const message = `${stack.id} was created outside Stackyard. To destroy it anyway, try again and allow deletes.`;
    throw new StackyardError("deletes_refused", message);
  }
  const facts = state ? await factsOf(session, state) : null;
  await recordReading(context, row.id, stack, {
    backend,
    organization: session.backend.organization,
    facts,
    resources,
    summary: summaryOf(session, state),
    secrets: uniq(secretTextsIn(state)),
    hasPendingCreates: pendingCreates(state).length > 0,
  });
  return facts;
}

async function factsOf(session: Session, state: State): Promise<StateFacts> {
  const header = headerOf(state);
  return {
    readAt: Date.now(),
    plugins: pluginsOf(state),
    header,
    protects: resourcesOf(state).some(({ protect }) => protect === true),
    remoteConfig: await hasRemoteConfig(session, header),
  };
}
