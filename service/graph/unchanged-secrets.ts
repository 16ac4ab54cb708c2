import { isEqual } from "es-toolkit";
import { meantOperation, traitsOf } from "../../model/deployments/operations.js";
import { ownValue } from "../../model/json.js";
import { holdsMask } from "../../model/text/mask.js";
import { updateDeployment } from "../../store/deployments.js";
import { staleOf } from "../../store/references.js";
import type { DeploymentRow } from "../../store/tables.js";
import type { Service } from "../service.js";
import { transactOnDeployment } from "../transaction.js";

/**
 * Takes the secret outputs off a preview's `output_changes` if nothing could change them: the preview has changed no resource, and
 * had the code, the values and the upstreams' outputs of the last `up`. A runner cannot tell, since specs are sealed.
 */
export async function clearUnchangedSecrets(service: Service, previewed: DeploymentRow): Promise<void> {
  if (!previewed.output_changes?.length || previewed.diff?.length) return;
  if (traitsOf(meantOperation(previewed.operation)).destroysStack) return;
  await transactOnDeployment(service, previewed.id, async ({ db, keys }, row, stack) => {
    const [spec, ...earlier] = [row.spec, stack.spec, stack.good_spec].map((sealed) => keys.open(sealed, stack.id));
    const repeatsLastUp = earlier.every((other) => isEqual(other, spec)) && !stack.drifted;
    if (!repeatsLastUp || (await staleOf(db, stack.id)).length > 0) return;
    const left = (row.output_changes ?? []).filter((name) => !holdsMask(ownValue(stack.outputs, name)));
    await updateDeployment(db, row, { output_changes: left });
  });
}
