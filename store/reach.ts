// The stacks that a caller may see, as a condition of a query, so that pages and counts leave the others out.
import { sql, type RawBuilder } from "kysely";
import type { Reach } from "../model/identity/grants.js";
import { parseSelector } from "../model/stacks/selector.js";
import { nonEmpty } from "./queries.js";

/**
 * `table` needs the column `project`, and a stack's ID in `idColumn`. A row that is about no stack matches only an
 * unlimited reach.
 */
export function inReach(reach: Reach, table: string, idColumn: string = "stack_id"): RawBuilder<boolean> {
  if (!reach) return sql<boolean>`1 = 1`;
  const project = sql.ref(`${table}.project`);
  const alternatives = reach.map(({ projects, selector }) => {
    const inProjects = projects ? sql`${project} in (${sql.join(nonEmpty(projects))})` : sql`${project} is not null`;
    const labels = labelConditions(selector, "access_labels", `${table}.${idColumn}`);
    return sql`(${sql.join([inProjects, ...labels], sql` and `)})`;
  });
  return alternatives.length === 0 ? sql<boolean>`1 = 0` : sql<boolean>`(${sql.join(alternatives, sql` or `)})`;
}

/** A condition for each of a selector's terms, on the labels of the stack whose ID is in `idColumn`. */
export function labelConditions(
  selector: string | undefined,
  labels: "labels" | "access_labels",
  idColumn: string,
): RawBuilder<boolean>[] {
  const ofStack = sql`select 1 from ${sql.table(labels)} l where l.stack_id = ${sql.ref(idColumn)}`;
  return parseSelector(selector).map(({ key, value, negated }) => {
    const ofValue = value === undefined ? sql`` : sql`and l.value = ${value}`;
    const found = sql<boolean>`exists (${ofStack} and l.key = ${key} ${ofValue})`;
    return negated ? sql<boolean>`not ${found}` : found;
  });
}
