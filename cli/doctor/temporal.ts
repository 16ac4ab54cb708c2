// The checks that ask Temporal's server. They change nothing there.
import { pino } from "pino";
import { Temporal } from "../../client/temporal.js";
import { messageOf } from "../../model/errors.js";
import { searchAttributes } from "../../model/names.js";
import type { Settings } from "../../model/settings.js";
import { countOf } from "../view/text.js";
import { someOf } from "./findings.js";

const callMs = 10_000;

/** Throws unless the server answers and has the namespace. Returns how many workers have polled it lately. */
export function countWorkers(settings: Settings): Promise<number> {
  const { address, namespace } = settings.temporal;
  return withTemporal(settings, async (temporal) => {
    try {
      await temporal.ping();
      return await temporal.countWorkers();
    } catch (error) {
      throw new Error(`${address}, namespace ${namespace}: ${messageOf(error)}`, { cause: error });
    }
  });
}

export function checkSearchAttributes(settings: Settings): Promise<string> {
  return withTemporal(settings, async (temporal) => {
    const names = Object.values(searchAttributes);
    const missing: string[] = [];
    for (const name of names) {
      if (!(await temporal.searchAttributes.canSearch([name], callMs))) missing.push(name);
    }
    if (missing.length > 0) throw new Error(`Temporal lacks ${missing.join(", ")}, so its UI cannot search by them.`);
    return `all ${names.length} are registered`;
  });
}

/** `stackIds` are the stacks whose settings ask for drift checks. */
export async function checkDriftSchedules(settings: Settings, stackIds: string[]): Promise<string> {
  if (stackIds.length === 0) return "no stack has one";
  const missing = await withTemporal(settings, (temporal) => temporal.findMissingSchedules(stackIds, callMs));
  if (missing.length > 0) throw new Error(`Temporal has no drift schedule for ${someOf(missing)}.`);
  return `Temporal has those of ${countOf(stackIds.length, "stack")}`;
}

async function withTemporal<T>(settings: Settings, work: (temporal: Temporal) => Promise<T>): Promise<T> {
  const temporal = new Temporal(settings, pino({ level: "silent" }));
  return work(temporal).finally(() => temporal.close());
}
