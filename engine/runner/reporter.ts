import type { Readable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import type { ResourceChange } from "../../model/deployments/changes.js";
import type { EventBody } from "../../model/deployments/deployment.js";
import type { Masker } from "../../model/text/mask.js";
import { printable, startOf } from "../../model/text/printable.js";
import type { EventReader } from "../events/reader.js";
import type { Job } from "../job.js";
import type { RunnerLog } from "./log.js";
import type { RunStore } from "./run-store.js";
import { StoreCall } from "./store-call.js";

// Sizes are in characters of output.
/** Output is joined or split into log events of up to this size. */
const EVENT_SIZE = 32 * 1024;
/** A batch is one transaction. It is kept small so that the lease's renewals get through between batches. */
const BATCH_SIZE = 1024 * 1024;
const BATCH_EVENTS = 2000;
/** When this much is waiting for the store, reading pauses. The engine then blocks, and no output is lost. */
const BACKLOG_SIZE = 32 * 1024 * 1024;

/** The pause after a batch lets the next one fill, and lets other writers have the store. */
const PAUSE_MS = 40;
const PAUSE_WHEN_BEHIND_MS = 5;
/** While many resources change, fewer writes leave more of the machine to the engine. */
const PAUSE_WHEN_BUSY_MS = 150;
const RESOURCE_EVENTS_WHEN_BUSY = 6;

const SIGN_IN_LINE = "Logging in using access token from PULUMI_ACCESS_TOKEN\n";

/** Masks a run's output, and writes it to the store together with the run's events, in order and in batches. */
export class Reporter {
  private readonly queue: EventBody[] = [];
  private queuedSize: number = 0;
  private readonly streams: Readable[] = [];
  private batchCount: number = 0;
  private lastProgress: string = "";
  private writing: Promise<void> | undefined;
  private readonly processesGone: AbortController = new AbortController();
  private readonly storingLog: StoreCall;
  private readonly storingGap: StoreCall;
  private isBusy: boolean = false;
  private inGap: boolean = false;

  /** A run of Pulumi without a `reader` is a short command, whose output is not part of the deployment's log. */
  constructor(
    private readonly runStore: RunStore,
    private readonly log: RunnerLog,
    private readonly job: Job,
    private readonly masker: Masker,
    private readonly reader: EventReader | undefined,
  ) {
    this.storingLog = new StoreCall(log, "store the run's log");
    this.storingGap = new StoreCall(log, "store a notice of the gap in the run's log");
  }

  /** Adds a stream's masked text to the log, and also gives it to `onText`. Resolves at the stream's end. */
  follow(stream: Readable | null | undefined, onText?: (text: string) => void): Promise<void> {
    if (!stream || stream.destroyed) return Promise.resolve();
    const masking = this.masker.stream();
    const take = (text: string): void => {
      onText?.(text);
      if (this.reader || this.job.command) this.addOutput(text);
    };
    this.streams.push(stream);
    stream.setEncoding("utf8");
    stream.on("data", (chunk: string) => take(masking.write(this.withoutSignIn(chunk))));
    stream.on("error", (error) => this.log.warn({ error: error.message }, "could not read the run's output"));
    return new Promise((resolve) => {
      stream.on("close", () => {
        take(masking.end());
        resolve();
      });
    });
  }

  /** Queues events for the store. Even with none, a change in the run's progress is stored. */
  add(events: EventBody[]): void {
    this.queue.push(...events);
    if (this.queuedSize > BACKLOG_SIZE && !this.processesGone.signal.aborted) {
      for (const stream of this.streams) stream.pause();
    }
    this.writing ??= this.writeQueue();
  }

  /** Call this when the run's processes are gone. It reads the rest of their pipes, however large the backlog is. */
  readToEnd(): void {
    this.processesGone.abort();
    this.resumeStreams();
  }

  /** Resolves when all that is queued has been written. */
  async flush(): Promise<void> {
    this.add([]);
    await this.writing;
  }

  /** Queues text that is already masked. */
  addOutput(text: string): void {
    let rest = text;
    while (rest !== "") {
      const piece = startOf(rest, EVENT_SIZE);
      this.addPiece(printable(piece));
      rest = rest.slice(piece.length);
    }
  }

  /** The CLI says that it signs in to its runner, which would only puzzle a reader of the log. */
  private withoutSignIn(chunk: string): string {
    return this.job.state && chunk.startsWith(SIGN_IN_LINE) ? chunk.slice(SIGN_IN_LINE.length) : chunk;
  }

  private addPiece(text: string): void {
    this.queuedSize += text.length;
    const last = this.queue.at(-1);
    if (last?.type === "log" && !last.data.notice && last.data.text.length + text.length <= EVENT_SIZE) {
      last.data.text += text;
    } else {
      this.add([{ type: "log", data: { text } }]);
    }
  }

  private resumeStreams(): void {
    for (const stream of this.streams) stream.resume();
  }

  private async writeQueue(): Promise<void> {
    // Yield once, so that `add` has set `writing` before this can clear it.
    await Promise.resolve();
    while (true) {
      const events = this.takeBatch();
      if (events.length === 0) break;
      await this.store(events);
      if (this.queuedSize <= BACKLOG_SIZE) this.resumeStreams();
      await this.pause();
    }
    this.writing = undefined;
  }

  private takeBatch(): EventBody[] {
    let count = 0;
    let size = 0;
    for (const event of this.queue) {
      if (size >= BATCH_SIZE || count >= BATCH_EVENTS) break;
      count += 1;
      if (event.type === "log" && !event.data.notice) size += event.data.text.length;
    }
    this.queuedSize -= size;
    return [...this.queue.splice(0, count), ...this.progressIfChanged()];
  }

  private progressIfChanged(): EventBody[] {
    if (!this.reader?.started) return [];
    const { progress } = this.reader;
    const text = JSON.stringify(progress);
    if (text === this.lastProgress) return [];
    this.lastProgress = text;
    return [{ type: "progress", data: progress }];
  }

  /** A batch that the store keeps refusing is dropped, since it would otherwise keep the run from ever ending. */
  private async store(events: EventBody[]): Promise<void> {
    this.batchCount += 1;
    this.isBusy = events.filter(({ type }) => type === "resource").length >= RESOURCE_EVENTS_WHEN_BUSY;
    const batch = { number: this.batchCount, started: this.reader?.started ?? false };
    const changes = this.reader?.made.take();
    const write = (some: EventBody[], made?: ResourceChange[]) => () =>
      this.runStore.writeBatch(this.job, { ...batch, events: some, changes: made });
    if (await this.storingLog.retry(write(events, changes), this.job.interruptMs)) {
      this.inGap = false;
      return;
    }
    if (!this.inGap) {
      this.inGap = true;
      this.log.error({}, "dropping the parts of the run's log that the store refuses");
      const text = `the store refused a part of this log. The reason is in ${this.log.file} on the worker.`;
      if (await this.storingGap.retry(write([notice(text)], changes), 0)) return;
    }
    // Even an empty batch tells the store that the engine has started.
    await this.storingGap.retry(write([]), 0);
  }

  private async pause(): Promise<void> {
    if (this.queuedSize > BATCH_SIZE) {
      await sleep(PAUSE_WHEN_BEHIND_MS);
      return;
    }
    const pauseMs = this.isBusy ? PAUSE_WHEN_BUSY_MS : PAUSE_MS;
    this.isBusy = false;
    // The end of the run cuts the pause short, which `sleep` reports as an error.
    await sleep(pauseMs, undefined, { signal: this.processesGone.signal }).catch(() => undefined);
  }
}

/** A line of Stackyard's own in a deployment's log. */
export function notice(text: string): EventBody {
  return { type: "log", data: { text: `stackyard: ${text}\n`, notice: true } };
}
