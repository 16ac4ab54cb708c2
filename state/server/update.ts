// The writes of one run. Each is answered only once the store has it, and only while the run holds its lease.
import { isEqual } from "es-toolkit";
import type { Failure } from "../../model/deployment.js";
import { messageOf } from "../../model/errors.js";
import type { SecretsHeader } from "../../model/run.js";
import type { StateVersionKind } from "../../model/state-versions.js";
import { holdLiveRun } from "../../store/runs.js";
import { findHead } from "../../store/state-heads.js";
import {
  findNewestVersion,
  insertBatch,
  insertVersion,
  updateRunningVersion,
  type VersionKey,
} from "../../store/state-versions.js";
import type { Db } from "../../store/tables.js";
import { entryKinds, JOURNAL_VERSION, unknownIn, type Entry } from "../journal/entry.js";
import { pack, unpack, type StateStore } from "../packing.js";
import { headerOf, type State } from "../snapshot.js";
import { addVersion, endVersion, makeCurrent, packState, packVersion, type VersionOrigin } from "../write.js";
import { Refusal, type WriteAccess } from "./access.js";
import type { Body } from "./body.js";

/** Makes a call to the store, again and again while the store is out of reach. */
export type Patiently = <T>(call: () => Promise<T>) => Promise<T>;

export interface Started {
  version: number;
  /** 0 has the CLI send whole checkpoints. */
  journalVersion: number;
}

const WITHOUT_JOURNAL: string = "PULUMI_DISABLE_JOURNALING=true on the worker has Pulumi send whole checkpoints.";

export class Update {
  /** Why a write was refused. Every later one is refused too: a journal with a hole would replay to a wrong state. */
  failure: Failure | undefined;
  /** From its start until the store has its end. */
  isOpen: boolean = false;
  private key: VersionKey | undefined;
  private baseHeader: SecretsHeader | null = null;
  private batches: number = 0;

  constructor(
    private readonly states: StateStore,
    private readonly stackId: string,
    private readonly access: WriteAccess,
    private readonly patiently: Patiently,
  ) {}

  async start(kind: StateVersionKind, offeredJournal: number): Promise<Started> {
    const { journal, cli } = this.access;
    if (journal && offeredJournal === 0) {
      throw this.fail(`Pulumi ${cli} offers no journal, and was told to skip checkpoints. ${WITHOUT_JOURNAL}`);
    }
    const head = await this.patiently(() => findHead(this.states.db, this.stackId));
    if (!head) throw new Refusal(404, `The store has no state of ${this.stackId}.`);
    if (head.flaw !== null) throw this.failAsDamaged(head.version, head.flaw);
    this.baseHeader = headerOf(unpack<State>(this.states, this.stackId, head.outputs));

    const row = { ...this.origin(kind), base: head.version, status: "running", cli, started_at: Date.now() } as const;
    const version = await this.write(async (trx) => (await this.findOwnVersion(trx)) ?? insertVersion(trx, row));
    this.key = { stack_id: this.stackId, version };
    this.isOpen = true;
    return { version, journalVersion: journal ? Math.min(offeredJournal, JOURNAL_VERSION) : 0 };
  }

  async addEntries(body: Body): Promise<void> {
    const key = this.requireOpen();
    const { entries } = this.orFail(() => body.json<{ entries: Entry[] }>());
    const objections = entries.map((entry) => this.objectionTo(entry));
    const refusedAt = objections.findIndex((objection) => objection !== undefined);
    // The steps that finished before a refused entry are kept.
    const data =
      refusedAt < 0
        ? this.states.stateKeys.sealBytes(body.compressed(), this.stackId)
        : pack(this.states, this.stackId, { entries: entries.slice(0, refusedAt) });
    this.batches += 1;
    const batch = this.batches;
    await this.write((trx) => insertBatch(trx, key, batch, data));
    if (refusedAt >= 0) throw this.fail(`${objections[refusedAt]} The update was stopped. ${WITHOUT_JOURNAL}`);
  }

  async saveCheckpoint(body: Body): Promise<void> {
    const key = this.requireOpen();
    // What could not be read again must not take the place of what can.
    this.orFail(() => body.json());
    const data = this.states.stateKeys.sealBytes(body.compressed(), this.stackId);
    await this.write((trx) => updateRunningVersion(trx, key, { data }));
  }

  async complete(hasSucceeded: boolean): Promise<void> {
    const isRepeat = this.key !== undefined && !this.isOpen && !this.failure;
    if (isRepeat) return;
    const key = this.requireOpen();
    const packed = await this.patiently(() => packVersion(this.states, key));
    await this.write((trx) => endVersion(trx, key, packed, hasSucceeded ? "succeeded" : "failed"));
    this.isOpen = false;
    if (packed.columns.flaw !== null) throw this.failAsDamaged(key.version, packed.columns.flaw);
  }

  async import({ version, features, deployment }: State): Promise<void> {
    const packed = packState(this.states, this.stackId, { version, features, deployment });
    const { flaw } = packed.columns;
    if (flaw !== null) throw new Refusal(422, `The state is not sound: ${flaw}.`);
    await this.write(async (trx) => {
      if ((await this.findOwnVersion(trx)) !== undefined) return;
      await makeCurrent(trx, await addVersion(trx, this.origin("import"), packed), packed);
    });
  }

  private origin(kind: StateVersionKind): VersionOrigin {
    return { stack_id: this.stackId, kind, deployment_id: this.access.deploymentId, run_key: this.access.runKey };
  }

  /** The store's answer to an earlier try may have been lost. It throws if a dead engine's update is still open. */
  private async findOwnVersion(trx: Db): Promise<number | undefined> {
    const newest = await findNewestVersion(trx, this.stackId);
    if (newest?.run_key === this.access.runKey) return newest.version;
    // The CLI takes this for a lock, so `cancel` runs next, and ends that update.
    if (newest?.status === "running") throw new Refusal(409, "Conflict: Another update is currently in progress.");
    return undefined;
  }

  private objectionTo(entry: Entry): string | undefined {
    const unknown = unknownIn(entry);
    if (unknown)
      return `Pulumi ${this.access.cli} sent a journal entry with ${unknown}, which Stackyard does not know.`;
    if (entryKinds[entry.kind] !== "secretsManager" || !this.baseHeader) return undefined;
    // A journal would leave the secrets of the resources that it does not reach encrypted as before.
    const header = headerOf({ deployment: { secrets_providers: entry.secretsProvider } });
    if (isEqual(header, this.baseHeader)) return undefined;
    return "The stack's secrets provider is not that of its state, and a journal cannot change it.";
  }

  private async write<T>(work: (trx: Db) => Promise<T>): Promise<T> {
    const fenced = async (trx: Db): Promise<T> => {
      if (!(await holdLiveRun(trx, this.access.runKey))) throw new LeaseLost();
      return work(trx);
    };
    try {
      return await this.patiently(() => this.states.db.transaction().execute(fenced));
    } catch (error) {
      if (error instanceof Refusal) throw error;
      if (error instanceof LeaseLost)
        throw this.fail("The run has lost its lease, so it writes no state.", "engine_lost");
      throw this.fail(`The store did not take the stack's state: ${messageOf(error)}`, "store_unavailable");
    }
  }

  private requireOpen(): VersionKey {
    if (this.failure) throw new Refusal(422, this.failure.message);
    if (!this.key || !this.isOpen) throw new Refusal(403, "This run has no update in progress.");
    return this.key;
  }

  private orFail<T>(read: () => T): T {
    try {
      return read();
    } catch (error) {
      throw this.fail(messageOf(error));
    }
  }

  private failAsDamaged(version: number, flaw: string): Refusal {
    const advice = `\`stackyard state restore ${this.stackId} --to N\` brings back an earlier one.`;
    return this.fail(
      `Version ${version} of the state of ${this.stackId} is not sound: ${flaw}. ${advice}`,
      "state_damaged",
    );
  }

  private fail(message: string, code: Failure["code"] = "engine_failed"): Refusal {
    this.failure ??= { code, message, resources: [] };
    return new Refusal(422, message);
  }
}

class LeaseLost extends Error {}
