// Collects, from the engine's steps, what a run has really changed and which resources it has left.
import type { ResourceChange } from "../../model/deployments/changes.js";
import { parseUrn } from "../../model/names.js";
import type { InventoryEntry } from "../../model/resources/resources.js";
import { REFERENCE_TYPE } from "../../model/stacks/references.js";
import { Masker } from "../../model/text/mask.js";
import { STACK_TYPE } from "../../state/snapshot.js";
import { changeOf, type StepMetadata } from "./diff.js";
import { entryOf } from "./inventory.js";

const plainOperations = new Set(["create", "update", "delete", "import"]);
const removals = /^(delete|discard|remove-pending)/;

export class ChangeCollector {
  /** A refresh has found that a resource is gone, or has another ID. */
  inventoryChanged: boolean = false;
  /** The names of the stack references that were read. */
  readonly references: Set<string> = new Set();
  private readonly changes: ResourceChange[] = [];
  private readonly resources: Map<string, InventoryEntry> = new Map();
  private readonly replaced: Set<string> = new Set();

  constructor(private readonly masker: Masker) {}

  /** After an `up` that has succeeded, these are all that the stack has. */
  get inventory(): InventoryEntry[] {
    return [...this.resources.values()];
  }

  /** The changes since the last call. */
  take(): ResourceChange[] {
    return this.changes.splice(0);
  }

  /** Call this for each step that has succeeded. */
  noteStep(step: StepMetadata): void {
    this.noteResource(step);
    if (parseUrn(step.urn).type === STACK_TYPE) return;
    // A replacement is a create and a delete, in either order. It counts from its create on, since the delete may fail.
    if (step.op === "create-replacement" || step.op === "import-replacement") {
      this.replaced.add(step.urn);
      this.changes.push(changeOf({ ...step, op: "replace" }, "inputs", this.masker));
    } else if (plainOperations.has(step.op) || (step.op === "delete-replaced" && !this.replaced.has(step.urn))) {
      this.changes.push(changeOf(step, "inputs", this.masker));
    }
  }

  /** `step.op` says what the refresh found. */
  noteRefresh(step: StepMetadata): void {
    if (step.op === "delete" || step.new?.id !== step.old?.id) this.inventoryChanged = true;
    if (plainOperations.has(step.op)) this.changes.push({ ...changeOf(step, "outputs", this.masker), found: true });
  }

  private noteResource({ op, urn, new: state }: StepMetadata): void {
    // The step that only announces a replacement may come before the new resource has an ID.
    if (!state || op === "replace" || removals.test(op)) return;
    if (parseUrn(urn).type === REFERENCE_TYPE && state.id) this.references.add(state.id);
    this.resources.set(urn, entryOf({ ...state, urn, external: op.startsWith("read") }, this.masker));
  }
}
