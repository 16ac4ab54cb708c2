// The resources that a destroy would take out of a stack, as its inventory has them.
import type { DestroyPlan } from "../../model/deployments/destroy-plan.js";
import { parseUrn } from "../../model/names.js";
import { STACK_TYPE } from "../../state/snapshot.js";
import { readResources } from "../../store/resources.js";
import type { Db } from "../../store/tables.js";
import { hashOfValue } from "../digest.js";

type Destroyed = Pick<DestroyPlan, "resources" | "digest">;

/** It leaves out what the destroy's own diff does: the stack's own resource, and those that the stack only reads. */
export async function readDestroyed(db: Db, stackId: string): Promise<Destroyed> {
  const rows = (await readResources(db, stackId)).filter(({ type, external }) => type !== STACK_TYPE && !external);
  const resources = rows.map(({ urn, id, protect, retain }) => ({
    urn,
    ...parseUrn(urn),
    id,
    op: "delete",
    destructive: true,
    protect: Boolean(protect),
    retained: Boolean(retain),
    properties: [],
  }));
  const lines = resources.map(({ urn, id, retained }) => JSON.stringify([urn, id, retained]));
  return { resources, digest: hashOfValue(lines.sort()).slice(0, 16) };
}
