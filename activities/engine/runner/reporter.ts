import type { Readable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import type { EventBody } from "../../../model/deployment.js";
import type { Masker } from "../../../model/mask.js";
import { writeBatch, type RunIdentity } from "../../../store/runs.js";
import type { Db } from "../../../store/tables.js";
import type { EventReader } from "../events.js";
import { succeeds } from "./succeeds.js";

const PAUSE_MS: number = 40;
const CHUNK: number = 32 * 1024;
const BATCH: number = 1024 * 1024;
/** With this much waiting for the store, the engine's output is held up, so that none is lost. */
const BACKLOG: number = 32 * 1024 * 1024;

/** Masks a run's output, and writes it to the store in order, in batches small enough to let renewals through. */
export class Reporter {
  private readonly pending: EventBody[] = [];
  private readonly streams: Readable[] = [];
  private size: number = 0;
  private batches: number = 0;
  private reported: string = "";
  private writing: Promise<void> | undefined;
  private readonly closing: AbortController = new AbortController();

  constructor(
    private readonly db: Db,
    private readonly run: RunIdentity,
    private readonly masker: Masker,
    private readonly reader: EventReader | undefined,
  ) {}

  /** Resolves at the stream's end. Masked text goes to the log when the run has events, and to `onText` always. */
  follow(stream: Readable | null | undefined, onText?: (text: string) => void): Promise<void> {
    if (!stream || stream.destroyed) return Promise.resolve();
    const mask = this.masker.stream();
    const take = (text: string): void => {
      onText?.(text);
      if (this.reader) this.log(text);
    };
    this.streams.push(stream);
    stream.setEncoding("utf8").on("data", (chunk: string) => take(mask.write(chunk)));
    return new Promise((resolve) => stream.on("error", () => undefined).on("close", () => resolve(take(mask.end()))));
  }

  add(events: EventBody[]): void {
    for (const event of events) this.pending.push(event);
    if (this.size > BACKLOG && !this.closing.signal.aborted) for (const stream of this.streams) stream.pause();
    this.writing ??= this.write();
  }

  /** The processes are gone, so what their pipes still hold is read whatever the backlog. */
  release(): void {
    this.closing.abort();
    for (const stream of this.streams) stream.resume();
  }

  async flush(): Promise<void> {
    this.add([]);
    await this.writing;
  }

  private log(text: string): void {
    if (text === "") return;
    this.size += text.length;
    const last = this.pending.at(-1);
    if (last?.type === "log" && !last.data.notice && last.data.text.length + text.length <= CHUNK)
      last.data.text += text;
    else this.add([{ type: "log", data: { text } }]);
  }

  private async write(): Promise<void> {
    for (await Promise.resolve(); ;) {
      const events = this.takeBatch();
      if (events.length === 0) break;
      const batch = { number: ++this.batches, events, started: this.reader?.started ?? false };
      while (!(await succeeds(writeBatch(this.db, this.run, batch)))) await sleep(250);
      if (this.size <= BACKLOG) for (const stream of this.streams) stream.resume();
      // Lets the next batch fill, and lets other writers have the store.
      if (this.size > BATCH) await sleep(5);
      else await sleep(PAUSE_MS, undefined, { signal: this.closing.signal }).catch(() => undefined);
    }
    this.writing = undefined;
  }

  private takeBatch(): EventBody[] {
    let [count, size] = [0, 0];
    for (const event of this.pending) {
      if (size >= BATCH || count >= 2000) break;
      [count, size] = [count + 1, size + (event.type === "log" && !event.data.notice ? event.data.text.length : 0)];
    }
    this.size -= size;
    const events = this.pending.splice(0, count);
    const progress = this.reader?.started ? this.reader.progress : undefined;
    if (progress && JSON.stringify(progress) !== this.reported) {
      this.reported = JSON.stringify(progress);
      events.push({ type: "progress", data: progress });
    }
    return events;
  }
}
