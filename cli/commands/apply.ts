// `stackyard apply`: shows what a list of tenants would change, and then has that done.
import { memoize, sortBy } from "es-toolkit";
import type { Stackyard } from "../../client/sdk/client.js";
import { ApiError } from "../../client/sdk/errors.js";
import { readTenants, type SchemaFinder, type TenantList } from "../../files/tenants.js";
import { fileError } from "../../files/text.js";
import { StackyardError, type ErrorCode } from "../../model/errors.js";
import type { ApplyRequest, ApplyResult } from "../../model/fleet/fleet.js";
import { parseStackId, stackIdOf } from "../../model/names.js";
import type { Rollout } from "../../model/rollouts/rollout.js";
import type { StackSummary } from "../../model/stacks/stack.js";
import { confirm, requireYes } from "../confirm.js";
import { connect, readAll } from "../connect.js";
import type { ApplyFlags } from "../declare/fleet.js";
import { exitCodes } from "../exit-codes.js";
import { inputsSchema, keptVersionOf, type Code } from "../request.js";
import { ownColumnsLine, planLines } from "../view/apply.js";
import { countOf, note, printJson, say } from "../view/text.js";
import { exitCodeOfRollout, paceOf, reportRollout, watchRollout } from "./rollout.js";

export async function apply(path: string, flags: ApplyFlags): Promise<number> {
  const client = connect(flags);
  const list = await readTenants(path, schemaFinder(client));
  const { prune, selector, project } = flags;
  if (list.ownColumns.length > 0) note(ownColumnsLine(list.ownColumns));
  const stacks = list.rows.flatMap((row) => row.tenant ?? []);
  const sets = list.sets.flatMap(({ name, set }) => (set ? [[name, set] as const] : []));
  const shared = sets.length > 0 ? Object.fromEntries(sets) : undefined;
  const request = { ...paceOf(flags), stacks, shared, prune, selector, project };
  const planned = await planOrNameBadRows(client, list, request);
  const destroys = planned.plan.filter(({ action }) => action === "destroy").length;
  const unguarded = planned.plan.filter(({ droppedGuards }) => droppedGuards).length;
  const dangers = [
    ...(destroys > 0 ? [`destroy ${countOf(destroys, "stack")}`] : []),
    ...(unguarded > 0 ? [`loosen the guards of ${countOf(unguarded, "stack")}`] : []),
  ].join(" and ");
  if (dangers && list.mayBeCut) {
    const why = "it does not end with a newline, so it may have been cut short";
    const danger = `${destroys > 0 ? "--prune" : "it"} would ${dangers}`;
    throw fileError(list.name, undefined, `${why}, and ${danger}. If it is complete, add the newline`);
  }
  if (!flags.json) say(...planLines(planned));
  if (flags.dryRun) {
    if (flags.json) printJson(planned);
    return exitCodes.succeeded;
  }

  if (dangers) await requireYes(`Apply these changes, and ${dangers}?`, flags);
  else if (planned.plan.length + planned.shared.length + planned.calledOff.length > 0)
    await confirm("Apply these changes?", flags);
  const applied = await client.apply({ ...request, digest: planned.digest });
  if (flags.detach && !flags.json) say(...applied.rollouts.map(({ id }) => id));
  const rollouts: Rollout[] = [];
  for (const started of applied.rollouts) {
    const rollout = flags.detach ? started : await watchRollout(client, started, flags);
    if (!flags.detach && !flags.json) await reportRollout(client, rollout, flags);
    rollouts.push(rollout);
  }
  if (flags.json) printJson({ ...applied, rollouts });
  const unfinished = flags.detach ? undefined : rollouts.find(({ status }) => status !== "succeeded");
  return unfinished ? exitCodeOfRollout(unfinished) : exitCodes.succeeded;
}

/** The API checks the rows that could be read even if others could not, so that one run names every bad row. */
async function planOrNameBadRows(client: Stackyard, list: TenantList, request: ApplyRequest): Promise<ApplyResult> {
  const faults = [...list.rows, ...list.sets].flatMap(({ line, fault }) => (fault ? [{ line, fault }] : []));
  const sent = list.rows.filter((row) => row.tenant);
  // Without one of the sets, rows would be refused for lack of its values.
  const canPlan = list.sets.every(({ set }) => set) && (sent.length > 0 || request.shared !== undefined);
  let planned: ApplyResult | undefined;
  let code: ErrorCode = "invalid_file";
  try {
    // A row that could not be read must not look like one to prune.
    const prune = request.prune && faults.length === 0;
    if (canPlan) planned = await client.apply({ ...request, prune, dryRun: true });
  } catch (error) {
    const isAboutRows = error instanceof ApiError && (error.code === "invalid_inputs" || error.code === "forbidden");
    if (!isAboutRows || !error.issues?.length) throw error;
    if (error.code === "forbidden") code = "forbidden";
    for (const { path, message } of error.issues) {
      // The path is `shared.NAME` or `stacks.INDEX`.
      const set = list.sets.find(({ name }) => path === `shared.${name}`);
      faults.push({ line: (set ?? sent[Number(path.split(".")[1])])?.line ?? 0, fault: message });
    }
  }
  if (planned && faults.length === 0) return planned;
  const lines = sortBy(faults, ["line"]).map(({ line, fault }) => fileError(list.name, line, fault).message);
  const headline = `${countOf(faults.length, "row")} cannot be applied, so nothing was done.`;
  throw new StackyardError(code, [headline, ...lines].join("\n"));
}

/** A row that names no program or no version is read with the schema of the one that its stack has. */
function schemaFinder(client: Stackyard): SchemaFinder {
  const stacksOf = memoize(async (project: string) => {
    const stacks = await readAll((page) => client.stacks({ project, ...page })).catch(noneIfForbidden);
    return new Map(stacks.map((stack) => [stackIdOf(stack), stack]));
  });
  const keptVersion = memoize((stack: StackSummary) => keptVersionOf(client, stack), {
    getCacheKey: ({ version, settings }) => `${version} ${settings.pinned}`,
  });
  const schemaOf = memoize((code: Code) => inputsSchema(client, code), { getCacheKey: JSON.stringify });
  return async (row) => {
    const stack = row.stack ? (await stacksOf(parseStackId(row.stack).project)).get(row.stack) : undefined;
    const program = row.program ?? stack?.program ?? undefined;
    const keepsProgram = stack !== undefined && stack.program === program;
    return schemaOf({ program, version: row.version ?? (keepsProgram ? await keptVersion(stack) : undefined) });
  };
}

/** The scopes `signup` and `preview` may send a list, though they may not read stacks. */
function noneIfForbidden(error: unknown): StackSummary[] {
  if (error instanceof ApiError && error.code === "forbidden") return [];
  throw error;
}
