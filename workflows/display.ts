// What Temporal UI shows of a deployment.
import { defineSearchAttributeKey } from "@temporalio/common";
import { setCurrentDetails, setHandler, upsertSearchAttributes } from "@temporalio/workflow";
import type { Progress } from "../model/deployment.js";
import { searchAttributes } from "../model/names.js";
import { advance, describeProgress, noProgress } from "../model/progress.js";
import { progressQuery } from "./messages.js";

export function setAttributes(values: Partial<Record<keyof typeof searchAttributes, string>>): void {
  const names = Object.keys(values) as (keyof typeof searchAttributes)[];
  upsertSearchAttributes(
    names.map((name) => ({
      key: defineSearchAttributeKey(searchAttributes[name], "KEYWORD"),
      value: values[name] ?? "",
    })),
  );
}

/** Answers the `progress` query, and keeps the workflow's current details up to date. */
export class Display {
  private progress: Progress = noProgress;

  constructor() {
    setHandler(progressQuery, () => this.progress);
  }

  show(progress: Progress): void {
    this.progress = progress.percent === 100 ? progress : advance(this.progress, progress);
    const filled = Math.floor(this.progress.percent / 5);
    // A code span, since the details are Markdown and a resource's name is the user's text.
    setCurrentDetails(
      `${"█".repeat(filled)}${"░".repeat(20 - filled)} \`${describeProgress(this.progress).replace(/[`\s]/g, " ")}\``,
    );
  }

  phase(phase: string): void {
    this.show({ ...noProgress, phase });
  }
}
