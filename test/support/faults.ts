import { expect } from "vitest";
import type { DeploymentRequest } from "../../client/sdk/index.js";
import type { Yard } from "./yard.js";

/** Short deadlines, so that a test of a takeover does not wait a minute. */
export const impatient = {
  sweepSeconds: 1,
  temporal: { heartbeatTimeoutSeconds: 4 },
  engine: { interruptSeconds: 7, killSeconds: 11, takeoverSeconds: 13 },
};

/** Starts an up, and returns when its engine is in the middle of the first of two creates. */
export async function midCreate(yard: Yard, stack: string, more: Partial<DeploymentRequest> = {}) {
  const gate = stack.replace("/", "-");
  const { id } = await yard.submit(
    stack,
    yard.things({ tag: "first", things: { a: { gate }, b: {} }, chain: true }, { refresh: false, ...more }),
  );
  const create = await yard.cloud.sees({ stack, event: "start" });
  return { id, create, run: await yard.runOf(id), open: () => yard.cloud.put(gate) };
}

export async function expectOneWholeRun(yard: Yard, stack: string, id: string) {
  expect(await yard.final(id)).toMatchObject({ status: "succeeded", changes: { create: 3 }, possibleOrphans: [] });
  const ledger = yard.cloud.ledger({ stack, tag: "first" });
  expect(ledger.map(({ event, name }) => `${event} ${name}`)).toEqual(["start a", "end a", "start b", "end b"]);
  expect(new Set(ledger.map(({ engine }) => engine)).size).toBe(1);
  const log = await yard.client.logs(id);
  expect(log.match(/^Updating|Thing \w creat\w+|^Duration/gm)).toEqual([
    ...["Updating", "Thing a creating", "Thing a created", "Thing b creating", "Thing b created", "Duration"],
  ]);
}

/** The same, on a stack that resumes past a create that was cut off, and so may make it twice. */
export async function midCreateWithoutHold(yard: Yard, stack: string) {
  await yard.client.configure(stack, { holdOnOrphans: false }, { create: true });
  return midCreate(yard, stack);
}
