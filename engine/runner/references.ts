// Answers a program's references to other stacks.
import { dirname } from "node:path";
import { StackyardError } from "../../model/errors.js";
import { ownValue } from "../../model/json.js";
import { parseStackId } from "../../model/names.js";
import { isMapping } from "../../model/stacks/config.js";
import { REFERENCE_TYPE, referencedStack } from "../../model/stacks/references.js";
import type { StateStore } from "../../state/packing.js";
import { readCurrentState, readOutputsOnly } from "../../state/read.js";
import { stackKeyCipher } from "../../state/secrets/ciphers.js";
import { cipherOfState } from "../../state/secrets/stack-keys.js";
import { concealSecrets, hasSecret, revealSecrets } from "../../state/secrets/values.js";
import { Refusal, type ReadReference, type StateAccess } from "../../state/server/access.js";
import { outputsOnly, resourcesOf, STACK_TYPE, type State } from "../../state/snapshot.js";
import type { Job } from "../job.js";
import type { Layout } from "../workspace/workspace.js";

/** `refusalFor` returns the reason if the run may not read a stack. */
export function referenceReader(
  states: StateStore,
  job: Job,
  access: StateAccess,
  workDir: string,
  refusalFor: (stackId: string) => Promise<string | undefined>,
): ReadReference {
  return async (stackId, organization) => {
    if (job.standsInFor) return exportFrom(job, job.standsInFor, `${organization}/${stackId}`, workDir);
    const refusal = await refusalFor(stackId);
    const outputs = refusal ? undefined : await readOutputsOnly(states, stackId);
    if (outputs) return forReader(states, stackId, outputs, access);
    const recalled = job.recallsReferences ? await outputsAsLastRead(states, access.stackId, stackId) : undefined;
    if (recalled) return forReader(states, access.stackId, recalled, access);
    if (refusal) throw new Refusal(403, refusal);
    // The CLI would turn a 404 into "unknown stack", and leave the rest out.
    const advice =
      "A stack reference reads only the backend of its own stack, so move the two together. " +
      "If that stack is gone for good, take the reference out of the program, and deploy once without a refresh.";
    throw new Refusal(422, `Stackyard's store has no state of ${stackId}. ${advice}`);
  };
}

/**
 * An upstream's outputs as the reader's own state has them, in the form of a state. The run learns nothing new from
 * them, and a refresh that gets them changes nothing.
 */
async function outputsAsLastRead(states: StateStore, readerId: string, upstreamId: string): Promise<State | undefined> {
  const own = await readCurrentState(states, readerId);
  const { project } = parseStackId(readerId);
  const reference = resourcesOf(own).find(
    ({ type, id }) => type === REFERENCE_TYPE && referencedStack(id ?? "", project) === upstreamId,
  );
  if (!own || !reference) return undefined;
  const upstream = parseStackId(upstreamId);
  const urn = `urn:pulumi:${upstream.stack}::${upstream.project}::${STACK_TYPE}::${upstream.project}-${upstream.stack}`;
  const read = ownValue(reference.outputs, "outputs");
  const root = { urn, type: STACK_TYPE, outputs: isMapping(read) ? read : {} };
  return outputsOnly({ ...own, deployment: { ...own.deployment, resources: [root] } });
}

/** The secrets are encrypted again for the run that reads them, so it never gets another stack's key or passphrase. */
async function forReader(states: StateStore, stackId: string, outputs: State, access: StateAccess): Promise<State> {
  const own = stackKeyCipher(access.stackId, access.stackKey);
  if (!hasSecret(outputs)) return concealSecrets(outputs, own);
  const cipher = await cipherOfState(states, stackId, outputs, access.passphrase).catch((error: unknown) => {
    if (!(error instanceof StackyardError && error.code === "passphrase")) throw error;
  });
  // Pulumi reaches a key service by itself, and leaves out the secrets that it cannot decrypt.
  return cipher ? concealSecrets(revealSecrets(outputs, cipher), own) : outputs;
}

/**
 * Reads a stack from the real backend of a stand-in. No rights are checked, since the run has that backend's
 * credentials anyway.
 */
async function exportFrom(job: Job, layout: Layout, name: string, workDir: string): Promise<State> {
  // Few runs need this, and every runner would otherwise have to load it.
  const { exportStack, withShell } = await import("../pulumi.js");
  const options = { pulumi: { path: job.pulumi }, workRoot: dirname(workDir), layout, sensitive: job.sensitive };
  return outputsOnly(await withShell(options, (shell) => exportStack(shell, name)));
}
