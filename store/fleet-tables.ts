// The tables of resources, their changes, and what applies to many stacks at once. See tables.ts for the conventions.
import type { Generated, Selectable } from "kysely";
import type { ResourceChange } from "../model/deployments/changes.js";
import type { ResourceDiff } from "../model/deployments/deployment.js";

export interface FleetTables {
  /** A row is never updated, only deleted and inserted: SQLite's search index relies on that. */
  resources: {
    n: Generated<number>;
    stack_id: string;
    project: string;
    urn: string;
    type: string;
    id: string | null;
    /** The start of `id`, since a whole ID can be too long for an index. */
    id_start: string | null;
    parent: string | null;
    protect: number;
    retain: number;
    external: number;
    /** Its name and its ID, in lower case. */
    search: string;
  };
  /** What each step did to each resource, and what a deployment's last preview found. */
  changes: {
    n: Generated<number>;
    deployment_id: string;
    stack_id: string;
    step: string;
    urn: string;
    diff: ResourceDiff;
    /** The rest of the `ResourceChange`. */
    subject: Omit<ResourceChange, "diff">;
    time: number;
  };
  /** A stack's state before and after an edit, compressed and in parts. `data` is sealed. */
  states: { deployment_id: string; role: "before" | "after"; part: number; stack_id: string; data: string };
  shared_values: {
    name: string;
    selector: string | null;
    project: string | null;
    program: string | null;
    /** Sealed: its inputs, secrets and config. */
    sealed: string;
    /** Random, and new with each change of the values. */
    revision: string;
    updated_by: string;
    updated_at: number;
  };
  /** A set's replaced values, kept for the rollouts that started with them. */
  earlier_shared_values: { name: string; revision: string; replaced_at: number; sealed: string };
  /** The shared values of each stack's last up that succeeded. */
  shared_uses: { stack_id: string; name: string; revision: string };
  freezes: { id: string; reason: string; starts_at: number; ends_at: number; created_by: string };
}

export type ResourceRow = Selectable<FleetTables["resources"]>;
export type SharedRow = Selectable<FleetTables["shared_values"]>;
