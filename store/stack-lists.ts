// Lists and counts the stacks that match a filter.
import { sql, type Expression, type ExpressionBuilder, type SelectQueryBuilder, type SqlBool } from "kysely";
import type { Page, Paging } from "../model/deployments/deployment.js";
import type { Reach } from "../model/identity/grants.js";
import { failedConditions, type Condition } from "../model/stacks/condition.js";
import type { StackOrder } from "../model/stacks/stack.js";
import { causeColumn } from "./error-columns.js";
import { containing, countRows, nonEmpty, readColumn, readFromOffset, readPage } from "./queries.js";
import { inReach, labelConditions } from "./reach.js";
import { isStale } from "./references.js";
import { conditionOfStack } from "./stack-conditions.js";
import type { Db, StackRow, Tables } from "./tables.js";

export interface StackFilter {
  reach?: Reach;
  projects?: string[];
  /** Labels, such as `tier=free,region!=eu`. */
  selector?: string;
  /** A part of its ID, in any case. */
  q?: string;
  program?: string;
  drifted?: boolean;
  /** It runs one of these versions. */
  versions?: string[];
  behind?: boolean;
  condition?: Condition;
  /** It is partly updated, or its last up, destroy or drift check failed. */
  failed?: boolean;
  /** Its last up or destroy failed with this cause. */
  cause?: string;
  /** It is paused, or its possible orphans hold it. */
  held?: boolean;
  awaitingApproval?: boolean;
  /** An upstream's outputs have changed since it read them. */
  stale?: boolean;
  /** It has been in a list of tenants. */
  fromList?: true;
  separateApprover?: true;
}

type StackTest = (eb: ExpressionBuilder<Tables, "stacks">) => Expression<SqlBool>;

const stackTests: Record<"behind" | "failed" | "held" | "awaitingApproval" | "stale", StackTest> = {
  stale: () => isStale(),
  behind(eb) {
    const program = eb.selectFrom("programs").select("name").whereRef("name", "=", "stacks.program");
    return eb.exists(program.where("current", "!=", eb.fn.coalesce("stacks.version", eb.val(""))));
  },
  failed: (eb) => eb(conditionOfStack(), "in", failedConditions),
  held(eb) {
    const orphans = eb.selectFrom("orphans").select("urn").whereRef("stack_id", "=", "stacks.id");
    const holds = eb("protected", "=", 1).or("hold_on_orphans", "=", 1);
    return eb("paused", "=", 1).or(
      eb.and([holds, eb.exists(orphans.where("resolution", "is", null).where("holds", "=", 1))]),
    );
  },
  awaitingApproval(eb) {
    return eb("id", "in", eb.selectFrom("deployments").select("stack_id").where("status", "=", "awaiting_approval"));
  },
};

export function selectStacks(db: Db, filter: StackFilter): SelectQueryBuilder<Tables, "stacks", object> {
  let query = db
    .selectFrom("stacks")
    .where("listed", "=", 1)
    .where(inReach(filter.reach, "stacks", "id"));
  if (filter.projects) query = query.where("project", "in", nonEmpty(filter.projects));
  if (filter.q)
    query = query.where(sql<boolean>`lower(stacks.id) like ${containing(filter.q.toLowerCase())} escape '!'`);
  if (filter.program) query = query.where("program", "=", filter.program);
  if (filter.drifted !== undefined) query = query.where("drifted", "=", Number(filter.drifted));
  if (filter.condition) query = query.where(conditionOfStack(), "=", filter.condition);
  if (filter.versions) query = query.where("version", "in", nonEmpty(filter.versions));
  if (filter.cause !== undefined) {
    const failed = sql`select 1 from deployments d where d.id = stacks.last_update and d.status = 'failed'`;
    query = query.where(sql<boolean>`exists (${failed} and ${causeColumn()} = ${filter.cause})`);
  }
  if (filter.separateApprover) query = query.where("separate_approver", "=", 1);
  if (filter.fromList) query = query.where("listed_keys", "is not", null);
  for (const [name, test] of Object.entries(stackTests)) {
    const wanted = filter[name as keyof typeof stackTests];
    if (wanted !== undefined) query = query.where((eb) => (wanted ? test(eb) : eb.not(test(eb))));
  }
  for (const condition of labelConditions(filter.selector, "labels", "stacks.id")) query = query.where(condition);
  return query;
}

/** By ID. */
export function listStacks(db: Db, filter: StackFilter, { cursor = "", limit }: Paging): Promise<Page<StackRow>> {
  return readPage(selectStacks(db, filter).selectAll().where("id", ">", cursor).orderBy("id"), limit, (row) => row.id);
}

const sortKeys = {
  name: sql`id`,
  program: sql`coalesce(program, '')`,
  resources: sql`resources`,
  activity: sql`coalesce((select n from deployments d where d.id = stacks.last_deployment), 0)`,
};

/** The cursor is the number of stacks to skip. */
export function listSortedStacks(
  db: Db,
  filter: StackFilter,
  order: StackOrder,
  paging: Paging,
): Promise<Page<StackRow>> {
  const key = sortKeys[order.replace("-", "") as keyof typeof sortKeys];
  const sorted = selectStacks(db, filter).orderBy(key, order.startsWith("-") ? "desc" : "asc");
  return readFromOffset(sorted.orderBy("id").selectAll(), paging);
}

/** All that match, in order. */
export function listStackIds(db: Db, filter: StackFilter): Promise<string[]> {
  return readColumn(selectStacks(db, filter).orderBy("id"), "id");
}

export function countStacks(db: Db, filter: StackFilter): Promise<number> {
  return countRows(selectStacks(db, filter));
}

const deployedColumns = [
  "id",
  "program",
  "version",
  "pinned",
  "identity",
  "revision",
  "next_sequence",
  "listed",
] as const;
export type DeployedStack = Pick<StackRow, (typeof deployedColumns)[number]> & { program: string };

/** All the matching stacks that have a program, by ID. */
export function listDeployedStacks(db: Db, filter: StackFilter): Promise<DeployedStack[]> {
  const deployed = selectStacks(db, filter).select(deployedColumns).where("program", "is not", null);
  return deployed.$narrowType<{ program: string }>().orderBy("id").execute();
}
