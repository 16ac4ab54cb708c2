import { attempt } from "es-toolkit";
import type { ResourceChange } from "../../model/deployments/changes.js";
import type { EventBody, Progress, ResourceEvent, Violation } from "../../model/deployments/deployment.js";
import { differences } from "../../model/deployments/diff.js";
import { measure } from "../../model/deployments/progress.js";
import { isObject, type JsonObject } from "../../model/json.js";
import { isDefaultProvider, parseUrn } from "../../model/names.js";
import type { PendingResource } from "../../model/runs/run.js";
import { holdsMask, type Masker } from "../../model/text/mask.js";
import { excerpt } from "../../model/text/printable.js";
import { STACK_TYPE } from "../../state/snapshot.js";
import type { EventOptions } from "../job.js";
import { ChangeCollector } from "./change-collector.js";
import { changeOf, type StepMetadata } from "./diff.js";
import { isCutOff, type Evidence } from "./failures.js";
import { violationOf, type PolicyEvent } from "./policy-packs.js";
import { RunChecker } from "./run-checks.js";

interface Diagnostic {
  urn?: string;
  message: string;
  severity: string;
}

/** The part of an engine event that Stackyard reads. An event has one of these fields. */
interface EngineEvent {
  resourcePreEvent?: { metadata: StepMetadata };
  resOutputsEvent?: { metadata: StepMetadata };
  resOpFailedEvent?: { metadata: StepMetadata };
  diagnosticEvent?: Diagnostic;
  policyEvent?: PolicyEvent;
  summaryEvent?: { resourceChanges?: Record<string, number> | null };
}

const MOST_ERRORS = 1000;
/** A long error is cut to this many characters from each end. The log has all of it. */
const KEPT_OF_ERROR = 8 * 1024;
const LINES_OF_ERROR_OUTPUT = 12;
const LONGEST_SHOWN_URN = 2000;
const operationsInDiff = new Set(["create", "update", "delete", "replace", "delete-replaced", "import"]);

/** Reads the engine's event log line by line, and collects what the run's result needs. */
export class EventReader {
  /** Once the engine has sent an event, it has also installed its handler for interrupts. */
  hasSeenEvent: boolean = false;
  /** The engine has begun on a resource. */
  started: boolean = false;
  /** The stack has Kubernetes objects. */
  kubernetes: boolean = false;
  /** A resource has `protect`. */
  protects: boolean = false;
  /** How many resources each operation applied to. The engine sends this last. */
  changes: Record<string, number> | undefined;
  /** The stack's outputs, masked. */
  outputs: JsonObject | undefined;
  /** The engine's error diagnostics, masked. */
  readonly errors: Evidence["errors"] = [];
  /** The last lines that the program and the plugins wrote to their error output, masked. */
  readonly errorOutput: string[] = [];
  /** For a preview or a drift check: each resource that would change, masked. */
  readonly planned: Map<string, ResourceChange> = new Map();
  /** For a run that makes changes: what it has changed. */
  readonly made: ChangeCollector;
  /** The violations that policy packs have reported, masked. */
  readonly violations: Violation[] = [];
  /** The URNs of the resources that the engine has finished with. */
  readonly done: Set<string> = new Set();
  /** The URNs of the resources that a provider is working on. */
  readonly inFlight: Set<string> = new Set();
  readonly checker: RunChecker | undefined;
  /** The engine has begun on a step other than a refresh. */
  isPastRefresh: boolean = false;
  private readonly refreshing: Set<string> = new Set();
  private readonly failedCreates: StepMetadata[] = [];
  private readonly begunCreates: StepMetadata[] = [];

  /** `masker` is for names and values, and `textMasker` for messages. */
  constructor(
    readonly phase: string,
    readonly options: EventOptions,
    private readonly masker: Masker,
    private readonly textMasker: Masker = masker,
  ) {
    this.made = new ChangeCollector(masker);
    this.checker = options.checks && new RunChecker(options.checks);
  }

  /** Returns the events that the line adds to the deployment, masked: one for a resource that changes, or none. */
  readLine(line: string): EventBody[] {
    // A line may be no event, such as the half line that a killed engine leaves.
    const [, event] = attempt((): unknown => JSON.parse(line));
    const resource = isObject(event) ? this.readEvent(event) : undefined;
    if (!resource || resource.type === STACK_TYPE || resource.op === "same" || resource.op === "refresh") return [];
    return [{ type: "resource", data: resource }];
  }

  get progress(): Progress {
    const [oldestInFlight] = this.inFlight;
    return measure(this.options.band, {
      phase: this.phase,
      done: this.done.size,
      total: this.options.total,
      current: oldestInFlight === undefined ? null : this.typeAndName(oldestInFlight),
    });
  }

  /** The creates whose provider died during the call. Pulumi counts them as failed, but the resources may exist. */
  get cutOffCreates(): PendingResource[] {
    const cutOffUrns = new Set(this.errors.filter(({ message }) => isCutOff(message)).map(({ urn }) => urn));
    return this.failedCreates
      .filter(({ urn }) => cutOffUrns.has(this.showUrn(urn)))
      .map((step) => this.pendingResource(step));
  }

  /** Every create that a provider was asked for. */
  get creates(): PendingResource[] {
    return this.begunCreates.map((step) => this.pendingResource(step));
  }

  private readEvent(event: EngineEvent): ResourceEvent | undefined {
    this.hasSeenEvent = true;
    if (event.summaryEvent) this.changes = event.summaryEvent.resourceChanges ?? {};
    if (event.diagnosticEvent?.severity === "error") this.noteError(event.diagnosticEvent);
    if (event.diagnosticEvent?.severity === "info#err") this.noteErrorOutput(event.diagnosticEvent);
    if (event.policyEvent) this.violations.push(violationOf(event.policyEvent, this.textMasker));
    if (event.resourcePreEvent) return this.beginStep(event.resourcePreEvent.metadata);
    if (event.resOutputsEvent) return this.endStep(event.resOutputsEvent.metadata, "succeeded");
    if (event.resOpFailedEvent) return this.endStep(event.resOpFailedEvent.metadata, "failed");
    return undefined;
  }

  private noteError({ urn, message }: Diagnostic): void {
    if (this.errors.length >= MOST_ERRORS) return;
    this.errors.push({ urn: urn && this.showUrn(urn), message: withoutMiddle(this.textMasker.text(message)) });
  }

  private noteErrorOutput({ message }: Diagnostic): void {
    this.errorOutput.push(withoutMiddle(this.textMasker.text(message)).trimEnd());
    if (this.errorOutput.length > LINES_OF_ERROR_OUTPUT) this.errorOutput.shift();
  }

  private beginStep(step: StepMetadata): ResourceEvent | undefined {
    this.checker?.noteStep(step);
    if (isDefaultProvider(step.urn)) return undefined;
    this.started = true;
    if (parseUrn(step.urn).type.startsWith("kubernetes:")) this.kubernetes = true;
    if (step.new?.protect) this.protects = true;

    const isRefresh = step.op === "refresh";
    if (!isRefresh) this.isPastRefresh = true;
    if (isRefresh) this.refreshing.add(step.urn);
    else if (this.options.diff === "inputs") this.noteDiff(step, "inputs");

    // A component does no work of its own, and the engine may never report its end. It counts as done at once.
    if (isComponent(step)) this.countAsDone(step.urn, isRefresh);
    else this.inFlight.add(step.urn);
    if (isComponent(step) && !isRefresh && this.options.diff === null) this.made.noteStep(step);
    if (this.phase === "up" && step.op.startsWith("create") && !isComponent(step)) this.begunCreates.push(step);
    return this.resourceEvent(step, "started");
  }

  private endStep(step: StepMetadata, status: "succeeded" | "failed"): ResourceEvent | undefined {
    if (isDefaultProvider(step.urn)) return undefined;
    const wasRefresh = this.refreshing.delete(step.urn);
    this.inFlight.delete(step.urn);
    this.countAsDone(step.urn, wasRefresh);
    if (wasRefresh) return this.endRefresh(step, status);

    if (status === "succeeded" && !isComponent(step) && this.options.diff === null) this.made.noteStep(step);
    if (status === "failed" && step.op.startsWith("create")) this.failedCreates.push(step);
    if (step.new?.outputs && parseUrn(step.urn).type === STACK_TYPE) {
      this.outputs = this.masker.json(step.new.outputs) as JsonObject;
    }
    return this.resourceEvent(step, status);
  }

  private endRefresh(step: StepMetadata, status: "succeeded" | "failed"): ResourceEvent {
    // Some versions of the CLI report what a refresh found as its operation. Others report only that it ran.
    const resultIsMissing = status === "succeeded" && step.op === "refresh";
    const result = resultIsMissing ? { ...step, op: operationFoundByRefresh(step) } : step;
    this.checker?.noteRefresh(result);
    if (this.options.diff === "outputs") this.noteDiff(result, "outputs");
    if (this.options.diff === null && status === "succeeded") this.made.noteRefresh(result);
    return this.resourceEvent(result, status);
  }

  /** In `up --refresh` each resource comes twice, and only the second time is progress. */
  private countAsDone(urn: string, isRefresh: boolean): void {
    if (!isRefresh || this.phase === "refresh") this.done.add(urn);
  }

  /**
   * A replacement comes as three steps in either order, and its `replace` step stands for all of them. A
   * `delete-replaced` without one removes what an earlier update left behind, and is shown beside the live resource.
   */
  private noteDiff(step: StepMetadata, side: "inputs" | "outputs"): void {
    if (!operationsInDiff.has(step.op) || parseUrn(step.urn).type === STACK_TYPE) return;
    const leftoverKey = `${step.urn} delete-replaced`;
    if (step.op === "delete-replaced") {
      if (this.planned.get(step.urn)?.diff.op !== "replace")
        this.planned.set(leftoverKey, changeOf(step, side, this.masker));
      return;
    }
    if (step.op === "replace") this.planned.delete(leftoverKey);
    this.planned.set(step.urn, changeOf(step, side, this.masker));
  }

  private resourceEvent(step: StepMetadata, status: ResourceEvent["status"]): ResourceEvent {
    const urn = this.showUrn(step.urn);
    const event: ResourceEvent = { urn, ...parseUrn(urn), op: step.op, status };
    if (isComponent(step)) event.component = true;
    const isDropped = step.op.startsWith("delete") && this.isPastRefresh;
    if (isDropped && step.old?.retainOnDelete) event.retained = true;
    return event;
  }

  private typeAndName(urn: string): string {
    const { type, name } = parseUrn(this.showUrn(urn));
    return `${type} ${name}`;
  }

  private showUrn(urn: string): string {
    return excerpt(this.masker.text(urn), LONGEST_SHOWN_URN);
  }

  /** Inputs that hold a secret are left out, since this is stored in the clear. */
  private pendingResource({ urn, new: state }: StepMetadata): PendingResource {
    const maskedInputs = this.masker.json(state?.inputs ?? {}) as JsonObject;
    const plainInputs = Object.entries(maskedInputs).filter(([, value]) => !holdsMask(value));
    return {
      urn,
      type: parseUrn(urn).type,
      custom: true,
      parent: state?.parent ?? "",
      provider: state?.provider ?? "",
      inputs: Object.fromEntries(plainInputs),
    };
  }
}

function isComponent(step: StepMetadata): boolean {
  return !(step.new ?? step.old)?.custom;
}

function withoutMiddle(message: string): string {
  if (message.length <= 2 * KEPT_OF_ERROR) return message;
  // A slice keeps the whole text alive in memory, so the parts are copied.
  return structuredClone(`${message.slice(0, KEPT_OF_ERROR)}\n…\n${message.slice(-KEPT_OF_ERROR)}`);
}

function operationFoundByRefresh({ old: recorded, new: read }: StepMetadata): string {
  if (!read) return "delete";
  return differences(recorded?.outputs ?? {}, read.outputs ?? {}).length > 0 ? "update" : "same";
}
