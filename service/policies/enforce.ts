// Checks a deployment's last preview against the rules that cover it.
import { isEqual } from "es-toolkit";
import type { ResourceChange } from "../../model/deployments/changes.js";
import type { Violation } from "../../model/deployments/deployment.js";
import { meantOperation } from "../../model/deployments/operations.js";
import { parseStackId } from "../../model/names.js";
import type { Policy } from "../../model/policies/policy.js";
import { mostSevere } from "../../model/policies/violations.js";
import { describeViolation } from "../../model/text/sentences.js";
import { PREVIEW, readChanges } from "../../store/changes.js";
import { getDeployment, updateDeployment, withDeployment } from "../../store/deployments.js";
import type { Db, DeploymentRow } from "../../store/tables.js";
import { appendEvents, notice } from "../deployments/events.js";
import type { Service } from "../service.js";
import { evaluateRules } from "./rules.js";
import { keyOfPolicy, labelsDuring, policyRecordOf, policyScopesOf, uncheckedPolicies } from "./scopes.js";

/** How the log introduces a violation of each level. */
const verdicts = { deny: "denied by", approve: "approval required by", warn: "warning from" };

/**
 * Evaluates the rules that have not seen the last preview, and records their violations. Returns false if a new preview
 * is needed: a policy pack has come to cover the stack since the last one, or that one recorded nothing for policies.
 */
export async function checkPolicies(service: Service, id: string): Promise<boolean> {
  const { store, settings } = service;
  if (settings.policies.length + settings.policyPacks.length === 0) return true;
  const row = await getDeployment(store.db, id);
  if (row.status !== "running") return true;
  const unchecked = await uncheckedPolicies(store.db, row, policyScopesOf(settings, row.operation));
  if (unchecked.length === 0) return true;
  if (row.policy === null) return false;

  // Rules can take seconds, so they are evaluated before the transaction.
  const rules = settings.policies.filter((rule) => unchecked.some(({ key }) => key === keyOfPolicy(rule)));
  const found = await evaluateOn(store.db, row, rules, await readChanges(store.db, id, PREVIEW));
  await withDeployment(store.db, id, async (trx, latest) => {
    if (!isEqual(latest.policy, row.policy)) return;
    const { checked, violations } = policyRecordOf(row);
    const record = {
      checked: [...checked, ...rules.map(keyOfPolicy)],
      violations: mostSevere([...violations, ...found]),
    };
    await updateDeployment(trx, latest, { policy: record });
    const notices = mostSevere(found).map((one) => notice(`${verdicts[one.level]} ${describeViolation(one)}`));
    await appendEvents(trx, latest, notices);
  });
  return rules.length === unchecked.length;
}

export async function evaluateOn(
  db: Db,
  row: DeploymentRow,
  rules: Policy[],
  changes: ResourceChange[],
): Promise<Violation[]> {
  const { project, stack } = parseStackId(row.stack_id);
  return evaluateRules(rules, changes, {
    stack: { id: row.stack_id, project, name: stack, program: row.program ?? "", labels: await labelsDuring(db, row) },
    deployment: {
      id: row.id,
      // A preview is judged as the operation that it stands for.
      operation: meantOperation(row.operation),
      source: row.source,
      requestedBy: row.requested_by,
      message: row.message ?? "",
      version: row.version ?? "",
    },
  });
}
