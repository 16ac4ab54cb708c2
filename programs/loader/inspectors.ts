// A module sees all that its process is asked, which includes other stacks' secrets. So each version has an inspector of
// its own. A module that hangs then holds up no other, either.

import type { Sandbox } from "../sandbox/sandbox.js";
import { Inspector, type Question } from "./inspector.js";

/** Each takes about 100 MB. */
const MOST_PROCESSES: number = 4;

export class Inspectors {
  /** The one that was asked last comes last. */
  private readonly byModule: Map<string, Inspector> = new Map();

  /** `sandbox` is the one in which this module is loaded. */
  async ask<T>(question: Question, sandbox: Sandbox | undefined): Promise<T> {
    const key = question.source.file;
    const inspector = this.byModule.get(key) ?? new Inspector(sandbox);
    this.byModule.delete(key);
    this.byModule.set(key, inspector);
    const answer = inspector.ask<T>(question);

    const [oldest] = this.byModule;
    if (oldest && this.byModule.size > MOST_PROCESSES) {
      this.byModule.delete(oldest[0]);
      void oldest[1].reset();
    }
    return answer;
  }

  /** Ends the processes once the questions so far are answered. */
  async reset(): Promise<void> {
    await Promise.all([...this.byModule.values()].map((inspector) => inspector.reset()));
  }
}
