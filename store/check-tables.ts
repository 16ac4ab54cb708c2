// The table of the checks' measurements. See tables.ts for the conventions.
import type { Generated, Selectable } from "kysely";
import type { CheckKind } from "../model/checks/check.js";
import type { Outcome, Trigger } from "../model/checks/measurement.js";

export interface CheckTables {
  measurements: {
    n: Generated<number>;
    deployment_id: string;
    stack_id: string;
    /** The rollout of its deployment. */
    rollout_id: string | null;
    name: string;
    kind: CheckKind;
    asked_by: Trigger;
    outcome: Outcome;
    value: number | null;
    min_value: number | null;
    max_value: number | null;
    sent: string | null;
    message: string;
    started_at: number;
    finished_at: number;
  };
}

export type MeasurementRow = Selectable<CheckTables["measurements"]>;
