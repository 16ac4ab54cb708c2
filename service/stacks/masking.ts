// Masks known secrets in whatever is shown from a stack's state. Pulumi encrypts only the values that are marked as
// secret, and a program can put a password into any property or output.
import { difference, mapValues, uniq } from "es-toolkit";
import type { JsonObject } from "../../model/json.js";
import { sensitiveValues } from "../../model/stacks/spec.js";
import { holdsMask, MASK, Masker } from "../../model/text/mask.js";
import { outputsOf, type State } from "../../state/snapshot.js";
import { updateStack } from "../../store/stacks.js";
import type { Store } from "../../store/store.js";
import type { StackRow } from "../../store/tables.js";
import { rememberedSpec } from "../deployments/queue.js";

/** Without a limit, short-lived credentials would pile up with each run. */
const MOST_KEPT = 2000;

/**
 * Masks the stack's present secrets, and those that its earlier runs were given, including their profiles' credentials.
 */
export function maskerOfStack(store: Store, stack: StackRow | undefined): Masker {
  if (!stack) return new Masker([]);
  return new Masker([...sensitiveValues(rememberedSpec(store, stack)), ...usedSecretsOf(store, stack)]);
}

/** Records the secrets of a run that is about to write the state, so that they can be masked there later. */
export async function noteUsedSecrets(store: Store, stack: StackRow, secrets: string[]): Promise<void> {
  const known = usedSecretsOf(store, stack);
  if (difference(secrets, known).length === 0) return;
  const kept = [...difference(known, secrets).slice(-MOST_KEPT), ...uniq(secrets)];
  await updateStack(store.db, stack, { used_secrets: store.keys.seal(kept, stack.id) });
}

function usedSecretsOf({ keys }: Store, stack: StackRow): string[] {
  return keys.open<string[]>(stack.used_secrets, stack.id) ?? [];
}

/** The outputs in a state of the stack, for a reader who may not see secrets. */
export function maskedOutputsOf(store: Store, stack: StackRow | undefined, state: State | undefined): JsonObject {
  const masker = maskerOfStack(store, stack);
  const recorded = stack?.outputs ?? {};
  // An output that its run masked stays masked, even if the secret in it is no longer on record.
  return mapValues(masker.json(outputsOf(state)) as JsonObject, (value, name) =>
    holdsMask(recorded[name]) && !holdsMask(value) ? MASK : value,
  );
}
