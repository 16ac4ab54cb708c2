// What the commands on a stack need when its state is in Stackyard's store.
import { isEqual } from "es-toolkit";
import { randomBytes } from "node:crypto";
import semver from "semver";
import type { RunIdentity, SecretsHeader } from "../../model/runs/run.js";
import { stateStoreOf, type StateStore } from "../../state/packing.js";
import { readOutputsOnly } from "../../state/read.js";
import { newStackKey } from "../../state/secrets/ciphers.js";
import { readStackKey } from "../../state/secrets/stack-keys.js";
import type { StateAccess, WriteAccess } from "../../state/server/access.js";
import { headerOf } from "../../state/snapshot.js";
import { readStateKeys } from "../../store/state-keys.js";
import type { EngineHost } from "../session/context.js";
import type { Session } from "../session/session.js";

const FIRST_CLI_WITH_JOURNAL = "3.225.0";

export interface StoredState {
  states: StateStore;
  /** Read-only access. `accessToWrite` extends it. */
  access: StateAccess;
  /** How the state's secrets are encrypted. Null before the first update. */
  header: SecretsHeader | null;
}

export async function openStoredState(
  { store }: EngineHost,
  stackId: string,
  passphrase?: string,
): Promise<StoredState> {
  const keys = await readStateKeys(store);
  const states = stateStoreOf(store.db, keys);
  const token = randomBytes(24).toString("base64url");
  return {
    states,
    access: { token, keys, stackId, passphrase, stackKey: (await readStackKey(states, stackId)) ?? newStackKey() },
    header: headerOf(await readOutputsOnly(states, stackId)),
  };
}

/** Undefined if the stack's state is in another backend. `header` is that of the run's stack file. */
export function accessToWrite(
  { stored, context, layout }: Session,
  run: RunIdentity,
  by: WriteAccess["by"],
  header?: SecretsHeader,
  guardsRefresh: boolean = false,
): StateAccess | undefined {
  if (!stored) return undefined;
  const cli = context.pulumi.version;
  const isSwitchedOff = /^(1|true)$/i.test(layout.env.PULUMI_DISABLE_JOURNALING ?? "");
  // A journal cannot change the secrets provider, since only a whole checkpoint encrypts every secret again.
  const changesHeader = stored.header !== null && !isEqual(keyOf(stored.header), keyOf(header));
  const journal = semver.gte(cli, FIRST_CLI_WITH_JOURNAL) && !isSwitchedOff && !changesHeader;
  return {
    ...stored.access,
    writes: { by, runKey: run.key, deploymentId: run.deploymentId, cli, journal, guardsRefresh },
  };
}

/** The parts of a header that identify its key. Naming the passphrase provider is optional, so that does not count. */
function keyOf({ secretsprovider, encryptedkey, encryptionsalt }: SecretsHeader = {}): (string | undefined)[] {
  return usesPassphrase({ secretsprovider }) ? [encryptionsalt] : [secretsprovider, encryptedkey];
}

/** In the store, a header that names no secrets provider stands for the stack's own key. */
export function namesNoProvider({ secretsprovider = "default", encryptionsalt }: SecretsHeader): boolean {
  return secretsprovider === "default" && !encryptionsalt;
}

export function usesPassphrase({ secretsprovider }: SecretsHeader): boolean {
  return !secretsprovider || secretsprovider === "passphrase" || secretsprovider === "default";
}
