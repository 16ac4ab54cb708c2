// Reads a stack's state from the store.
import { hash } from "node:crypto";
import { messageOf, StackyardError } from "../model/errors.js";
import { findHead } from "../store/state-heads.js";
import type { StateVersionRow } from "../store/state-tables.js";
import {
  findNewestStateVersion,
  findStateVersionWithData,
  readBatches,
  type StateVersionKey,
} from "../store/state-versions.js";
import { toTime } from "../store/tables.js";
import type { Entry } from "./journal/entry.js";
import { replay } from "./journal/replay.js";
import { unpack, type StateStore } from "./packing.js";
import { withKeyAddress } from "./secrets/values.js";
import type { Manifest, State } from "./snapshot.js";

interface Replayed {
  state: State;
  /** Set if the journal could not be replayed. `state` is then the one that its update started from. */
  failure?: string;
}

/** The current state, or one state version if that is given. Throws if the store does not have it. */
export async function readStoredState(states: StateStore, stackId: string, stateVersion?: number): Promise<State> {
  if (stateVersion !== undefined) return readStateVersion(states, stackId, stateVersion);
  const state = await readCurrentState(states, stackId);
  if (state) return state;
  throw new StackyardError("stack_not_found", `The store has no state of ${stackId}.`);
}

/** Includes the finished steps of a running or interrupted update. Undefined if the store does not have the stack. */
export async function readCurrentState(states: StateStore, stackId: string): Promise<State | undefined> {
  const head = await findHead(states.db, stackId);
  if (!head) return undefined;
  const newest = await findNewestStateVersion(states.db, stackId);
  // An update may have ended between the two queries.
  const isNewer = newest?.status === "running" || newest?.base === head.version;
  if (!isNewer) return readStateVersion(states, stackId, head.version);
  return readStateVersion(states, stackId, newest.version).catch((error: unknown) => {
    // The update has just ended without a change, so its state version was dropped.
    if (error instanceof StackyardError && error.code === "not_found" && newest.status === "running") {
      return readStateVersion(states, stackId, head.version);
    }
    throw error;
  });
}

export async function readStateVersion(states: StateStore, stackId: string, version: number): Promise<State> {
  const { state, failure } = await replayStateVersion(states, { stack_id: stackId, version });
  if (failure === undefined) return state;
  throw new StackyardError("state_damaged", `The journal of ${stackId} cannot be replayed: ${failure}.`);
}

export async function replayStateVersion(states: StateStore, key: StateVersionKey): Promise<Replayed> {
  const { stack_id: stackId, version } = key;
  // The journal is read first. If its update ends meanwhile and deletes it, the row has the whole state.
  const batches = await readBatches(states.db, key);
  const row = await findStateVersionWithData(states.db, key);
  if (!row) throw new StackyardError("not_found", `Version ${version} of the state of ${stackId} is not kept.`);
  if (row.data !== null) {
    const { version: format, features, deployment } = unpack<State>(states, stackId, row.data);
    return { state: withKeyAddress({ version: format, features, deployment }, undefined) };
  }

  const base = await readStateVersion(states, stackId, row.base ?? 0);
  const entries = batches.flatMap((batch) => unpack<{ entries: Entry[] }>(states, stackId, batch).entries);
  try {
    return { state: withKeyAddress(replay(base, entries, manifestOf(row)), undefined) };
  } catch (error) {
    return { state: base, failure: messageOf(error) };
  }
}

function manifestOf({ cli, started_at }: StateVersionRow): Manifest {
  const version = `v${cli}`;
  return { time: toTime(started_at), magic: hash("sha256", version), version };
}

/** A state that holds only the outputs of the stack's last finished update. */
export async function readOutputsOnly(states: StateStore, stackId: string): Promise<State | undefined> {
  const head = await findHead(states.db, stackId);
  return head && unpack<State>(states, stackId, head.outputs);
}
