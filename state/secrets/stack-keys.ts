// A stack's own key is sealed with the same keys as its state, and is kept until the stack is purged.
import { StackyardError } from "../../model/errors.js";
import { findStackKey, insertStackKey } from "../../store/state-keys.js";
import type { StateStore } from "../packing.js";
import type { State } from "../snapshot.js";
import { newStackKey, passphraseCipher, stackKeyCipher, type Cipher } from "./ciphers.js";

export async function readStackKey(states: StateStore, stackId: string): Promise<string | undefined> {
  const sealed = await findStackKey(states.db, stackId);
  return sealed && states.stateKeys.open<string>(sealed, `key of ${stackId}`);
}

/** Creates the key if the stack has none yet. */
export async function ensureStackKey(states: StateStore, stackId: string): Promise<string> {
  const key = await readStackKey(states, stackId);
  if (key) return key;
  await insertStackKey(states.db, stackId, states.stateKeys.seal(newStackKey(), `key of ${stackId}`));
  return ensureStackKey(states, stackId);
}

/** The cipher of a state in the store. Undefined for a key service, which only Pulumi can reach. */
export async function cipherOfState(
  states: StateStore,
  stackId: string,
  state: State,
  passphrase: string | undefined,
): Promise<Cipher | undefined> {
  const provider = state.deployment?.secrets_providers;
  if (provider?.type === "passphrase") return passphraseCipher(passphrase, provider.state?.salt ?? "");
  if (provider?.type !== "service") return undefined;
  const key = await readStackKey(states, stackId);
  if (key) return stackKeyCipher(stackId, key);
  throw new StackyardError("state_damaged", `The store has lost the key of ${stackId}.`);
}
