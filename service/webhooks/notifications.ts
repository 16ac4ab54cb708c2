// A notification is written in the same transaction as the change that it reports, so neither exists without the other.
import { parseStackId } from "../../model/names.js";
import type { NotificationType } from "../../model/webhooks/webhooks.js";
import { insertNotification } from "../../store/outbox.js";
import { toTime, type Db, type DeploymentRow } from "../../store/tables.js";
import { countsOf } from "../deployments/counts.js";

export function notify(trx: Db, type: NotificationType, data: object): Promise<void> {
  return insertNotification(trx, type, JSON.stringify({ type, timestamp: toTime(Date.now()), data }));
}

export function notifyOfDeployment(
  trx: Db,
  type: NotificationType,
  row: DeploymentRow,
  more: object = {},
): Promise<void> {
  return notify(trx, type, {
    id: row.id,
    ...parseStackId(row.stack_id),
    operation: row.operation,
    status: row.status,
    source: row.source,
    changes: row.changes,
    counts: countsOf(row),
    error: row.error,
    cause: row.cause,
    ...more,
  });
}
