// How every activity reads a stack's state, whichever backend has it.
import { exportStack } from "../../engine/pulumi.js";
import { StackyardError } from "../../model/errors.js";
import { sensitiveValues } from "../../model/stacks/spec.js";
import { readStoredState } from "../../state/read.js";
import { cipherOfState } from "../../state/secrets/stack-keys.js";
import { hasSecret, revealSecrets } from "../../state/secrets/values.js";
import type { State } from "../../state/snapshot.js";
import type { Session } from "../session/session.js";
import { withStackShell } from "../session/shell.js";
import { findStateFault } from "./faults.js";

/** Throws `stack_not_found` if the backend has no such stack. Secrets stay encrypted unless they are asked for. */
export async function readState(session: Session, showSecrets: boolean = false): Promise<State> {
  const { stored, stack, stackName } = session;
  if (stored) {
    const state = await readStoredState(stored.states, stack.id, stored.access.stateVersion);
    const ready = showSecrets ? await revealStored(session, state) : state;
    if (ready) return ready;
  }
  return withStackShell(session, (shell) => exportStack(shell, stackName, showSecrets));
}

/**
 * Like `readState`, but returns undefined for a stack that is not expected to exist. If a state with resources has gone
 * missing or is damaged, the error says how to restore it.
 */
export async function findState(session: Session, showSecrets: boolean = false): Promise<State | undefined> {
  try {
    return await readState(session, showSecrets);
  } catch (error) {
    if (!(error instanceof StackyardError)) throw error;
    const fault = await findStateFault(session, error);
    if (!fault && error.code === "stack_not_found") return undefined;
    throw fault ?? error;
  }
}

/**
 * Like `findState` with its secrets shown. Decrypting can be slow, so the first read asks for it only if the stack is
 * known to have secrets. When a stack turns out to have its first secret, it is read a second time.
 */
export async function findRevealedState(session: Session): Promise<State | undefined> {
  const expectsSecrets = session.stack.state_secrets !== null || sensitiveValues(session.spec).length > 0;
  const state = await findState(session, expectsSecrets);
  return !expectsSecrets && hasSecret(state) ? findState(session, true) : state;
}

/** Decrypts a state from the store. Returns undefined if it uses a key service, which only Pulumi can reach. */
export async function revealStored({ stored, stack, passphrase }: Session, state: State): Promise<State | undefined> {
  if (!hasSecret(state)) return state;
  const cipher = stored && (await cipherOfState(stored.states, stack.id, state, passphrase));
  return cipher && revealSecrets(state, cipher);
}
