// The columns that are worked out from a deployment's error, so that queries can group and search by it.
import { sql, type RawBuilder } from "kysely";
import { createHash } from "node:crypto";
import type { Failure } from "../model/deployments/deployment.js";
import type { Status } from "../model/deployments/status.js";
import { patternOf } from "../model/failures/pattern.js";
import { parseStackId } from "../model/names.js";
import { excerpt } from "../model/text/printable.js";
import type { DeploymentRow } from "./tables.js";

const CAUSE_LENGTH = 10;
const LONGEST_ERROR_TEXT = 4000;

/** Stands for the cause of a failure that a worker of the last release recorded during an upgrade. */
export const UNKNOWN_CAUSE = "unknown";

type ErrorColumns = Pick<DeploymentRow, "cause" | "error_text">;

export function errorColumnsOf(stackId: string, status: Status, error: Failure | null): ErrorColumns {
  if (!error) return { cause: null, error_text: null };
  // The error's own message quotes that of the first resource.
  const texts = [error.code, error.message, ...error.resources.slice(1).map(({ message }) => message)];
  return {
    cause: status === "failed" ? causeOf(stackId, error) : null,
    error_text: searchable(texts.join("\n")),
  };
}

function causeOf(stackId: string, error: Failure): string {
  const pattern = patternOf(error, parseStackId(stackId).stack);
  return createHash("sha256").update(pattern).digest("hex").slice(0, CAUSE_LENGTH);
}

/** Text as `error_text` has it. SQLite's own `lower` knows only ASCII. */
export function searchable(text: string): string {
  return excerpt(text.toLowerCase(), LONGEST_ERROR_TEXT);
}

/** The cause of the failed deployment that a query calls `d`. */
export function causeColumn(): RawBuilder<string> {
  return sql<string>`coalesce(d.cause, ${sql.lit(UNKNOWN_CAUSE)})`;
}
