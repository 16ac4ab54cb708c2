import type { SelectQueryBuilder } from "kysely";
import type { Page } from "../model/deployment.js";
import { canonical, isObject, type Json, type JsonObject } from "../model/json.js";
import { MASK, Masker } from "../model/mask.js";
import { parseSelector } from "../model/selector.js";
import { emptySpec, isSecretConfig, sensitiveValues, type Spec } from "../model/spec.js";
import type { Stack, StackSummary } from "../model/stack.js";
import { listOrphans } from "./orphans.js";
import { countUnfinished, holdOn } from "./queue.js";
import { getStack, paged } from "./rows.js";
import { settingsOf } from "./stack-settings.js";
import type { Store } from "./store.js";
import { fromJson, toTime, type Db, type StackRow, type Tables } from "./tables.js";

export interface StackFilter {
  projects?: string[];
  selector?: string;
  program?: string;
  drifted?: boolean;
}

export function selectStacks(db: Db, filter: StackFilter): SelectQueryBuilder<Tables, "stacks", object> {
  let query = db.selectFrom("stacks").where("listed", "=", 1);
  if (filter.projects) query = query.where("project", "in", filter.projects.length > 0 ? filter.projects : [""]);
  if (filter.program) query = query.where("program", "=", filter.program);
  if (filter.drifted !== undefined) query = query.where("drifted", "=", Number(filter.drifted));
  for (const { key, value, negated } of filter.selector === undefined ? [] : parseSelector(filter.selector)) {
    query = query.where((eb) => {
      const label = eb.selectFrom("labels").select("key").whereRef("stack_id", "=", "stacks.id").where("key", "=", key);
      const matches = eb.exists(value === undefined ? label : label.where("value", "=", value));
      return negated ? eb.not(matches) : matches;
    });
  }
  return query;
}

export async function listStacks(
  db: Db,
  filter: StackFilter & { cursor?: string; limit: number },
): Promise<Page<StackSummary>> {
  const query = selectStacks(db, filter).where("id", ">", filter.cursor ?? "");
  const found = await query
    .selectAll()
    .orderBy("id")
    .limit(filter.limit + 1)
    .execute();
  const { rows, next } = paged(found, filter.limit, (row) => row.id);
  return { items: await summarize(db, rows), next };
}

async function summarize(db: Db, rows: StackRow[]): Promise<StackSummary[]> {
  if (rows.length === 0) return [];
  const ids = rows.map((row) => row.id);
  const lastIds = rows.map((row) => row.last_deployment ?? "");
  const labels = await db.selectFrom("labels").selectAll().where("stack_id", "in", ids).orderBy("key").execute();
  const needs = await db.selectFrom("dependencies").selectAll().where("stack_id", "in", ids).execute();
  const last = await db
    .selectFrom("deployments")
    .select(["id", "operation", "status"])
    .where("id", "in", lastIds)
    .execute();
  return rows.map((row) => ({
    project: row.project,
    stack: row.stack,
    program: row.program,
    programDigest: row.program_digest,
    resources: row.resources,
    settings: settingsOf(row),
    labels: Object.fromEntries(labels.filter((l) => l.stack_id === row.id).map((l) => [l.key, l.value])),
    dependsOn: needs.filter((need) => need.stack_id === row.id).map((need) => need.depends_on),
    paused: Boolean(row.paused),
    drifted: Boolean(row.drifted),
    expiresAt: toTime(row.expires_at),
    lastDeployment: last.find((deployment) => deployment.id === row.last_deployment) ?? null,
  }));
}

/** Outputs are masked either way: the store never holds their secrets. */
export async function describeStack({ db, keys }: Store, id: string, showSecrets: boolean): Promise<Stack> {
  const row = await getStack(db, id);
  const [summary] = (await summarize(db, [row])) as [StackSummary];
  const stored = keys.open<Spec>(row.spec, id) ?? emptySpec;
  const { inputs, secrets, config, profiles } = showSecrets ? stored : maskSpec(stored);
  return {
    ...summary,
    ...{ backend: row.backend, organization: row.organization, inputs, secrets, config, profiles },
    outputs: fromJson<JsonObject>(row.outputs) ?? {},
    orphans: (await listOrphans(db, { stackId: id, limit: 1000 })).items,
    held: await holdOn(db, row),
    queued: (await countUnfinished(db, id)).queued,
  };
}

function maskSpec(spec: Spec): Spec {
  const masker = new Masker(sensitiveValues(spec));
  const marked = new Set(spec.secretInputs.filter(isObject).map(canonical));
  const mask = (value: Json): Json => {
    if (isSecretConfig(value)) return { value: MASK, secret: true };
    if (Array.isArray(value)) return value.map(mask);
    if (!isObject(value)) return masker.json(value);
    return marked.has(canonical(value)) ? MASK : mapValues(value, mask);
  };
  const secrets = mapValues(spec.secrets, () => MASK);
  return { ...spec, secrets, inputs: mapValues(spec.inputs, mask), config: mapValues(spec.config, mask) };
}

function mapValues<T>(object: JsonObject, change: (value: Json) => T): Record<string, T> {
  return Object.fromEntries(Object.entries(object).map(([key, value]) => [key, change(value)]));
}
