import { StackyardError } from "../model/errors.js";
import type { StackState } from "../model/plan.js";
import type { StateFacts } from "../model/run.js";
import { backendIdentity } from "../model/settings.js";
import { stackNotFound, updateStack, withDeployment } from "../store/rows.js";
import { recordSteps } from "../store/steps.js";
import type { DeploymentRow } from "../store/tables.js";
import type { Context } from "./context.js";
import { current } from "./current.js";
import { ensurePlugins } from "./engine/plugins.js";
import { openSession, type Session } from "./engine/session.js";
import { countResources, exportState, headerOf, pendingCreates, pluginsOf } from "./engine/state.js";

/** Plain `pulumi` may have changed the state, so what was read from it is not trusted for long. */
const FACTS_LAST_MS: number = 10 * 60_000;

/** Installs the plugins that the program declares and that the state needs, and says what the state holds. */
export async function installPlugins(context: Context, id: string): Promise<StackState> {
  const { db } = context.store;
  const startedAt = Date.now();
  const { row, stack } = await current(context, id);
  try {
    const session = await openSession(context, stack, row);
    const known = session.facts && startedAt - session.facts.readAt < FACTS_LAST_MS && stack.program !== null;
    const facts = known ? session.facts : await readFacts(session, row);
    const runsProgram = row.operation === "up" || row.operation === "preview";
    const declared = runsProgram ? (await context.registry.check(session.spec, stack)).plugins : [];
    const installed = await ensurePlugins(session, [...declared, ...(facts?.plugins ?? [])]);
    const say = installed.length > 0 ? `installed the plugins ${installed.join(", ")}` : undefined;
    await recordSteps(db, id, { name: "installPlugins", status: "succeeded", startedAt, say });

    const foreign = Boolean(stack.guarded) || stack.program !== row.program;
    const guarded = row.operation === "up" && foreign && stack.resources > 0 && !session.options.allowDeletes;
    return { exists: facts !== null, empty: stack.resources === 0, guarded };
  } catch (error) {
    if (error instanceof StackyardError)
      await recordSteps(db, id, { name: "installPlugins", status: "failed", startedAt });
    throw error;
  }
}

/** Null when the backend has no such stack. */
async function readFacts(session: Session, row: DeploymentRow): Promise<StateFacts | null> {
  const { context, stack, options } = session;
  const state = await exportState(session);
  const backend = backendIdentity(context.backendUrl);
  if (!state && row.operation !== "destroy") {
    if (stack.resources > 0 && stack.program !== null) {
      const advice = "Restore it, or destroy the stack here to forget it; an up would make every resource again.";
      throw new StackyardError("backend_mismatch", `The state of ${stack.id} is no longer in ${backend}. ${advice}`);
    }
    if (row.operation !== "up" && row.operation !== "preview") throw stackNotFound(stack.id);
  }
  const resources = countResources(state);
  const takeover = stack.program === null && resources > 0;
  if (takeover && row.operation === "destroy" && !options.allowDeletes) {
    throw new StackyardError(
      "deletes_refused",
      `${stack.id} was made outside Stackyard. Destroying it needs allowDeletes.`,
    );
  }
  const facts = state ? { readAt: Date.now(), plugins: pluginsOf(state), header: headerOf(state) } : null;
  await withDeployment(context.store.db, row.id, async (trx, _row, latest) => {
    if (latest.last_run !== stack.last_run) throw new Error("Something else has run on the stack meanwhile.");
    await updateStack(trx, stack, {
      ...{ backend, resources, organization: context.settings.organization, facts: facts && JSON.stringify(facts) },
      ...(stack.program === null && { guarded: Number(takeover) }),
      ...(pendingCreates(state).length > 0 && { dirty: 1 }),
    });
  });
  return facts;
}
