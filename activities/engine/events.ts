import type { EventBody, Progress, ResourceDiff, ResourceEvent } from "../../model/deployment.js";
import { differences } from "../../model/diff.js";
import { isObject, type JsonObject } from "../../model/json.js";
import { MASK, type Masker } from "../../model/mask.js";
import { parseUrn } from "../../model/names.js";
import { measure } from "../../model/progress.js";
import type { PendingResource } from "../../model/run.js";
import { diffOf, type StepMetadata } from "./diff.js";
import { isCutOff, type Evidence } from "./failures.js";
import type { Job } from "./job.js";

interface EngineEvent {
  resourcePreEvent?: { metadata: StepMetadata };
  resOutputsEvent?: { metadata: StepMetadata };
  resOpFailedEvent?: { metadata: StepMetadata };
  diagnosticEvent?: { urn?: string; message: string; severity: string };
  summaryEvent?: { resourceChanges?: Record<string, number> | null };
}

const STACK: string = "pulumi:pulumi:Stack";
const shownInDiff: ReadonlySet<string> = new Set([
  "create",
  "update",
  "delete",
  "replace",
  "delete-replaced",
  "import",
]);

/** Reads the engine's event log, chunk by chunk, and keeps what a run's result needs. All that leaves it is masked. */
export class EventReader {
  /** The engine has sent an event, so it now handles an interrupt. */
  alive: boolean = false;
  started: boolean = false;
  kubernetes: boolean = false;
  changes: Record<string, number> | undefined;
  outputs: JsonObject | undefined;
  readonly errors: Evidence["errors"] = [];
  readonly diff: Map<string, ResourceDiff> = new Map();
  readonly done: Set<string> = new Set();
  /** By URN, the operation that a provider is working on. */
  readonly inFlight: Map<string, string> = new Map();
  private readonly refreshing: Set<string> = new Set();
  private readonly failedCreates: StepMetadata[] = [];
  private partial: string[] = [];

  constructor(
    private readonly phase: string,
    private readonly options: NonNullable<Job["events"]>,
    private readonly masker: Masker,
  ) {}

  write(chunk: string): EventBody[] {
    const lines = chunk.split("\n");
    const rest = lines.pop() ?? "";
    if (lines.length > 0) [lines[0], this.partial] = [this.partial.join("") + lines[0], []];
    this.partial.push(rest);
    return lines.flatMap((line) => {
      const event = parse(line);
      const data = event && this.read(event);
      return data && data.type !== STACK && data.op !== "same" && data.op !== "refresh"
        ? [{ type: "resource", data }]
        : [];
    });
  }

  get progress(): Progress {
    const [urn] = this.inFlight.keys();
    const current = urn === undefined ? null : this.masker.text(Object.values(parseUrn(urn)).join(" "));
    return measure(this.options.band, { phase: this.phase, done: this.done.size, total: this.options.total, current });
  }

  get cutOff(): PendingResource[] {
    return this.failedCreates
      .filter(({ urn }) => this.errors.some((error) => error.urn === this.masker.text(urn) && isCutOff(error.message)))
      .map(({ urn, new: state }) => {
        const masked = Object.entries(this.masker.json(state?.inputs ?? {}) as JsonObject);
        const inputs = Object.fromEntries(masked.filter(([, value]) => !JSON.stringify(value).includes(MASK)));
        return {
          urn,
          type: parseUrn(urn).type,
          custom: true,
          parent: state?.parent ?? "",
          provider: state?.provider ?? "",
          inputs,
        };
      });
  }

  private read(event: EngineEvent): ResourceEvent | undefined {
    this.alive = true;
    const { diagnosticEvent: diagnostic, summaryEvent: summary } = event;
    if (summary) this.changes = summary.resourceChanges ?? {};
    if (diagnostic?.severity === "error" && this.errors.length < 1000) {
      this.errors.push({
        urn: diagnostic.urn && this.masker.text(diagnostic.urn),
        message: this.masker.text(diagnostic.message),
      });
    }
    if (event.resourcePreEvent) return this.begin(event.resourcePreEvent.metadata);
    if (event.resOutputsEvent) return this.end(event.resOutputsEvent.metadata, "succeeded");
    return event.resOpFailedEvent && this.end(event.resOpFailedEvent.metadata, "failed");
  }

  private begin(step: StepMetadata): ResourceEvent | undefined {
    if (isDefaultProvider(step.urn)) return undefined;
    this.started = true;
    this.kubernetes ||= parseUrn(step.urn).type.startsWith("kubernetes:");
    if (step.op === "refresh") this.refreshing.add(step.urn);
    else if (this.options.diff === "inputs") this.noteDiff(step, "inputs");
    if ((step.new ?? step.old)?.custom) this.inFlight.set(step.urn, step.op);
    // A component does no work of its own, and the engine may never report its end.
    else this.count(step.urn, step.op === "refresh");
    return this.describe(step, "started");
  }

  private end(step: StepMetadata, status: "succeeded" | "failed"): ResourceEvent | undefined {
    if (isDefaultProvider(step.urn)) return undefined;
    const refreshed = this.refreshing.delete(step.urn);
    this.inFlight.delete(step.urn);
    this.count(step.urn, refreshed);
    // Some CLI versions report what a refresh found, and others only that it ran.
    const found =
      refreshed && status === "succeeded" && step.op === "refresh" ? { ...step, op: refreshResult(step) } : step;
    if (refreshed && this.options.diff === "outputs") this.noteDiff(found, "outputs");
    if (status === "failed" && step.op.startsWith("create")) this.failedCreates.push(step);
    if (!refreshed && step.new?.outputs && parseUrn(step.urn).type === STACK) {
      this.outputs = this.masker.json(step.new.outputs) as JsonObject;
    }
    return this.describe(found, status);
  }

  /** In `up --refresh` each resource comes twice, and only the second time is progress. */
  private count(urn: string, refreshing: boolean): void {
    if (!refreshing || this.phase === "refresh") this.done.add(urn);
  }

  private noteDiff(step: StepMetadata, side: "inputs" | "outputs"): void {
    if (!shownInDiff.has(step.op) || parseUrn(step.urn).type === STACK) return;
    // A replacement comes as three steps, and `replace` stands for them all.
    const [key, spare] = [step.urn, `${step.urn} delete-replaced`];
    if (step.op === "replace") this.diff.delete(spare);
    if (step.op !== "delete-replaced") this.diff.set(key, diffOf(step, side, this.masker));
    else if (this.diff.get(key)?.op !== "replace") this.diff.set(spare, diffOf(step, side, this.masker));
  }

  private describe({ urn: plain, op }: StepMetadata, status: ResourceEvent["status"]): ResourceEvent {
    const urn = this.masker.text(plain);
    return { urn, ...parseUrn(urn), op, status };
  }
}

function refreshResult({ old, new: read }: StepMetadata): string {
  if (!read) return "delete";
  return differences(old?.outputs ?? {}, read.outputs ?? {}).length > 0 ? "update" : "same";
}

const isDefaultProvider = (urn: string): boolean => /::pulumi:providers:[^:]+::default(_|$)/.test(urn);

/** A killed engine leaves half a line. */
function parse(line: string): EngineEvent | undefined {
  try {
    const value: unknown = JSON.parse(line);
    return isObject(value) ? value : undefined;
  } catch {
    return undefined;
  }
}
