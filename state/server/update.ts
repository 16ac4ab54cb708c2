// Handles the writes of one run. A write is confirmed only once it is stored, and only while the run holds its lease.
import { isEqual } from "es-toolkit";
import type { Failure } from "../../model/deployments/deployment.js";
import { failure } from "../../model/deployments/status.js";
import { messageOf } from "../../model/errors.js";
import { limits } from "../../model/limits.js";
import type { SecretsHeader } from "../../model/runs/run.js";
import type { StateVersionKind } from "../../model/state/versions.js";
import { holdLiveRun } from "../../store/runs.js";
import { findHead } from "../../store/state-heads.js";
import {
  findNewestStateVersion,
  insertBatch,
  insertStateVersion,
  updateRunningStateVersion,
  type StateVersionKey,
} from "../../store/state-versions.js";
import type { Db } from "../../store/tables.js";
import { entryKinds, JOURNAL_VERSION, unknownIn, type Entry } from "../journal/entry.js";
import { pack, type StateStore } from "../packing.js";
import { readStateVersion } from "../read.js";
import { withKeyAddress } from "../secrets/values.js";
import { emptyState, headerOf, type Resource, type State } from "../snapshot.js";
import {
  addStateVersion,
  endStateVersion,
  makeCurrent,
  packState,
  packStateVersion,
  type StateVersionOrigin,
} from "../write.js";
import { Refusal, type RunServices, type WriteAccess } from "./access.js";
import type { Body } from "./body.js";
import { SizeLimit } from "./size-limit.js";
import { HeldRefresh } from "./held-refresh.js";
import { OpenCreates } from "./open-creates.js";

/** Calls the store, and retries for as long as it is out of reach. */
export type ThroughOutages = <T>(call: () => Promise<T>) => Promise<T>;

interface Started {
  version: number;
  /** 0 has the CLI send whole checkpoints. */
  journalVersion: number;
}

const WITHOUT_JOURNAL = "PULUMI_DISABLE_JOURNALING=true on the worker has Pulumi send whole checkpoints.";

export class Update {
  /** Why a write was refused. Every later one is refused too: a journal with a hole would replay to a wrong state. */
  failure: Failure | undefined;
  /** True from the update's start until its end is stored. */
  isOpen: boolean = false;
  private key: StateVersionKey | undefined;
  private baseHeader: SecretsHeader | null = null;
  private batches: number = 0;
  private kind: StateVersionKind = "update";
  private base: State = emptyState;
  private sizeLimit: SizeLimit = new SizeLimit(emptyState);
  private readonly creates: OpenCreates = new OpenCreates();
  /** Why no further step may begin. The results of those in flight are still stored. */
  private sizeFailure: Failure | undefined;
  private refresh: HeldRefresh | undefined;

  constructor(
    private readonly states: StateStore,
    private readonly stackId: string,
    private readonly access: WriteAccess,
    private readonly throughOutages: ThroughOutages,
    private readonly services: RunServices,
  ) {}

  get awaitsCreate(): boolean {
    return this.creates.any;
  }

  /** The server's own reason to fail the run, which overrides the engine's result. */
  get objection(): Failure | undefined {
    return this.failure ?? this.sizeFailure;
  }

  async start(kind: StateVersionKind, offeredJournal: number): Promise<Started> {
    const { journal, cli } = this.access;
    if (journal && offeredJournal === 0) {
      throw this.fail(`Pulumi ${cli} offers no journal, and was told to skip checkpoints. ${WITHOUT_JOURNAL}`);
    }
    const head = await this.throughOutages(() => findHead(this.states.db, this.stackId));
    if (!head) throw new Refusal(404, `The store has no state of ${this.stackId}.`);
    if (head.flaw !== null) throw this.failAsDamaged(head.version, head.flaw);
    this.base = await this.throughOutages(() => readStateVersion(this.states, this.stackId, head.version));
    this.baseHeader = headerOf(this.base);
    this.sizeLimit = new SizeLimit(this.base);
    this.kind = kind;
    if (this.access.guardsRefresh) this.refresh = new HeldRefresh(this.stackId, this.base, kind === "refresh");

    const row = { ...this.origin(kind), base: head.version, status: "running", cli, started_at: Date.now() } as const;
    const version = await this.write(
      async (trx) => (await this.findOwnStateVersion(trx)) ?? insertStateVersion(trx, row),
    );
    this.key = { stack_id: this.stackId, version };
    this.isOpen = true;
    return { version, journalVersion: journal ? Math.min(offeredJournal, JOURNAL_VERSION) : 0 };
  }

  async addEntries(body: Body): Promise<void> {
    const { entries } = this.orFail(() => body.json<{ entries: Entry[] }>());
    let mayBegin = false;
    try {
      await this.storeEntries(entries, body);
      mayBegin = true;
    } catch (error) {
      await this.keepIfLate(this.creates.resultsIn(entries));
      throw error;
    } finally {
      this.creates.noteEntries(entries, mayBegin);
    }
  }

  async saveCheckpoint(body: Body): Promise<void> {
    // The checkpoint is parsed first, so that an unreadable one never replaces a good one.
    const state = this.orFail(() => body.json<State>());
    let mayBegin = false;
    try {
      await this.storeCheckpoint(state, body);
      mayBegin = true;
    } catch (error) {
      await this.keepIfLate(this.creates.resultsInCheckpoint(state));
      throw error;
    } finally {
      this.creates.noteCheckpoint(state, mayBegin);
    }
  }

  async complete(hasSucceeded: boolean): Promise<void> {
    const isRepeat = this.key !== undefined && !this.isOpen && !this.failure;
    if (isRepeat) return;
    const key = this.requireOpen();
    // A refresh that failed halfway cannot be checked, so its results are dropped.
    if (this.refresh && hasSucceeded) await this.endRefresh(this.refresh);
    const packed = await this.throughOutages(() => packStateVersion(this.states, key, this.base, this.kind));
    await this.write((trx) => endStateVersion(trx, key, packed, hasSucceeded ? "succeeded" : "failed"));
    this.isOpen = false;
    if (packed.columns.flaw !== null) throw this.failAsDamaged(key.version, packed.columns.flaw);
  }

  async import({ version, features, deployment }: State): Promise<void> {
    const packed = packState(this.states, this.stackId, withKeyAddress({ version, features, deployment }, undefined));
    const { flaw } = packed.columns;
    if (flaw !== null) throw new Refusal(422, `The state is damaged: ${flaw}.`);
    await this.write(async (trx) => {
      if ((await this.findOwnStateVersion(trx)) !== undefined) return;
      await makeCurrent(trx, await addStateVersion(trx, this.origin("import"), packed), packed);
    });
  }

  private async storeEntries(entries: Entry[], body: Body): Promise<void> {
    this.requireOpen();
    const objections = entries.map((entry) => this.objectionTo(entry));
    const refusedAt = objections.findIndex((objection) => objection !== undefined);
    if (refusedAt >= 0) {
      // The steps that finished before a refused entry are kept.
      if (!this.refresh) await this.storeBatch(entries.slice(0, refusedAt));
      throw this.fail(`${objections[refusedAt]} The update was stopped. ${WITHOUT_JOURNAL}`);
    }

    if (this.refresh?.holdEntries(entries)) return;
    if (this.refresh) await this.endRefresh(this.refresh, entries);
    if (this.sizeLimit.allows(entries)) return this.storeBatch(body);
    await this.storeBatch(entries.filter(({ kind }) => entryKinds[kind] !== "begin"));
    throw this.refuseGrowth();
  }

  private async storeBatch(batch: Entry[] | Body): Promise<void> {
    const key = this.requireOpen();
    const data = Array.isArray(batch)
      ? pack(this.states, this.stackId, { entries: batch })
      : this.states.stateKeys.sealBytes(batch.compressed(), this.stackId);
    this.batches += 1;
    const number = this.batches;
    await this.write((trx) => insertBatch(trx, key, number, data));
  }

  private async storeCheckpoint(state: State, body: Body): Promise<void> {
    const key = this.requireOpen();
    if (this.refresh?.holdCheckpoint(state, body)) return;
    if (this.refresh) return this.endRefresh(this.refresh);
    const data = this.states.stateKeys.sealBytes(body.compressed(), this.stackId);
    await this.write((trx) => updateRunningStateVersion(trx, key, { data }));
    if (!this.sizeLimit.allowsCheckpoint(state, body.text().length)) throw this.refuseGrowth();
  }

  /** Stores the refresh's results, unless it has dropped too many resources. */
  private async endRefresh(refresh: HeldRefresh, next: Entry[] = []): Promise<void> {
    const { entries, checkpoint } = refresh;
    const loss = this.orFail(() => refresh.objection(next));
    if (loss) throw this.fail(loss.message, loss.code);
    this.refresh = undefined;
    if (checkpoint) await this.storeCheckpoint(checkpoint.json<State>(), checkpoint);
    else if (entries.length > 0) await this.storeBatch(entries);
  }

  private async keepIfLate(created: Resource[]): Promise<void> {
    if (created.length === 0 || !this.failure) return;
    const results = created.map((resource) => ({
      urn: resource.urn,
      packed: pack(this.states, this.stackId, resource),
    }));
    await this.throughOutages(async () => this.services.keepLateResults?.(results));
  }

  private refuseGrowth(): Refusal {
    const limit = `${limits.stateBytes / 2 ** 20} MiB of JSON`;
    const message = `The state of ${this.stackId} has reached its limit of ${limit}, so nothing more was added to it. Split the stack, or remove resources.`;
    this.sizeFailure ??= failure("state_too_large", message);
    return new Refusal(422, message);
  }

  private origin(kind: StateVersionKind): StateVersionOrigin {
    return { stack_id: this.stackId, kind, deployment_id: this.access.deploymentId, run_key: this.access.runKey };
  }

  /**
   * Finds the state version that this run has already added, in case the store's answer to that write was lost. Throws
   * if a dead engine's update is still open.
   */
  private async findOwnStateVersion(trx: Db): Promise<number | undefined> {
    const newest = await findNewestStateVersion(trx, this.stackId);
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
      if (await holdLiveRun(trx, this.access.runKey)) return work(trx);
      throw this.fail("The run has lost its lease, so it writes no state.", "engine_lost");
    };
    try {
      return await this.throughOutages(() => this.states.db.transaction().execute(fenced));
    } catch (error) {
      if (error instanceof Refusal) throw error;
      throw this.fail(`The store did not take the stack's state: ${messageOf(error)}`, "store_unavailable");
    }
  }

  private requireOpen(): StateVersionKey {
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
    const advice = "Restore an earlier version of it.";
    return this.fail(
      `Version ${version} of the state of ${this.stackId} is damaged: ${flaw}. ${advice}`,
      "state_damaged",
    );
  }

  private fail(message: string, code: Failure["code"] = "engine_failed"): Refusal {
    this.failure ??= { code, message, resources: [] };
    return new Refusal(422, message);
  }
}
