// Writes and reads the JSON columns that tables.ts gives a type, so that other code sees only those types.
import {
  AliasNode,
  OperationNodeTransformer,
  TableNode,
  type KyselyPlugin,
  type OperationNode,
  type PluginTransformQueryArgs,
  type PluginTransformResultArgs,
  type PrimitiveValueListNode,
  type QueryResult,
  type RootOperationNode,
  type UnknownRow,
  type ValueNode,
} from "kysely";
import type { Tables } from "./tables.js";

const jsonColumns: { [Table in keyof Tables]?: (keyof Tables[Table])[] } = {
  stacks: [
    "readable_by",
    "facts",
    "outputs",
    "drift",
    "drift_actor",
    "expiry_actor",
    "moves",
    "maintenance_window",
    "listed_keys",
    "stale_actor",
    "version_change",
    "interrupted_hooks",
  ],
  deployments: [
    "actor",
    "profiles",
    "options",
    "basis",
    "plan",
    "progress",
    "steps",
    "changes",
    "outputs",
    "output_changes",
    "error",
    "diff",
    "kept_counts",
    "approval",
    "policy",
    "override",
    "drift",
    "health",
    "checks",
    "possible_orphans",
    "hooks",
  ],
  stack_references: ["read_outputs"],
  output_digests: ["by_name"],
  runs: ["processes", "result"],
  workers: ["facts"],
  orphans: ["outline"],
  rollouts: ["plan", "override", "caller", "actor", "approvals", "versions", "current_before", "projects", "shared"],
  members: ["basis"],
  bursts: ["stacks"],
  token_lists: ["tokens", "rules"],
  changes: ["diff", "subject"],
  people: ["group_names"],
  tokens: ["maker", "own_grant"],
  audit: ["details"],
  versions: ["layout", "info", "block"],
  events: ["data"],
  signing_keys: ["public_key"],
  sources: ["refs"],
  pull_requests: ["work"],
};

/** A result's JSON columns are recognised by name, so a query must not give one an alias. */
export class JsonColumns implements KyselyPlugin {
  private readonly encoder: Encoder = new Encoder();
  private readonly columnsByQuery: WeakMap<object, string[]> = new WeakMap();

  transformQuery({ node, queryId }: PluginTransformQueryArgs): RootOperationNode {
    this.columnsByQuery.set(queryId, tablesOf(node).flatMap(jsonColumnsOf));
    const writes = node.kind === "InsertQueryNode" || node.kind === "UpdateQueryNode";
    return writes ? this.encoder.transformNode(node) : node;
  }

  transformResult({ result, queryId }: PluginTransformResultArgs): Promise<QueryResult<UnknownRow>> {
    for (const column of new Set(this.columnsByQuery.get(queryId))) {
      for (const row of result.rows) if (typeof row[column] === "string") row[column] = JSON.parse(row[column]);
    }
    return Promise.resolve(result);
  }
}

function tablesOf(node: RootOperationNode): (OperationNode | undefined)[] {
  if (node.kind === "InsertQueryNode") return [node.into];
  if (node.kind === "UpdateQueryNode") return [node.table];
  if (node.kind !== "SelectQueryNode" && node.kind !== "DeleteQueryNode") return [];
  return [...(node.from?.froms ?? []), ...(node.joins ?? []).map((join) => join.table)];
}

function jsonColumnsOf(table: OperationNode | undefined): string[] {
  if (table && AliasNode.is(table)) return jsonColumnsOf(table.node);
  return (table && TableNode.is(table) && jsonColumns[table.table.identifier.name as keyof Tables]) || [];
}

/** Only JSON columns take an object or a list, so this need not know the column. */
class Encoder extends OperationNodeTransformer {
  protected override transformValue(node: ValueNode): ValueNode {
    return { ...node, value: encode(node.value) };
  }

  protected override transformPrimitiveValueList(node: PrimitiveValueListNode): PrimitiveValueListNode {
    return { ...node, values: node.values.map(encode) };
  }
}

function encode(value: unknown): unknown {
  return typeof value === "object" && value !== null ? JSON.stringify(value) : value;
}
