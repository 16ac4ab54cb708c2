// Background work reads a stack first, and writes to it later. A purge may come in between.
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { recordReadInventory } from "../../service/resources/inventory.js";
import { syncSchedule } from "../../service/stacks/drift.js";
import { findStack } from "../../store/stacks.js";
import { openDesk, type Desk } from "../support/desk.js";

let desk: Desk;
beforeAll(async () => void (desk = await openDesk()));
afterAll(() => desk.close());

/** Gives the row as it was before the purge. */
async function purged(id: string) {
  await desk.ask("admin", `PATCH /v1/stacks/${id}?create=true`, { drift: { cron: "@daily" } });
  const row = await findStack(desk.db, id);
  await desk.ask("admin", `POST /v1/stacks/${id}/purge`);
  return row;
}

test("a late sync of a schedule brings back neither the stack nor its schedule", async () => {
  const row = await purged("shop/synced");
  const setDriftSchedule = vi.fn(async () => undefined);
  await syncSchedule({ ...desk.service, workflows: { setDriftSchedule } as never }, row);
  expect(await findStack(desk.db, row.id)).toBeUndefined();
  expect(setDriftSchedule).toHaveBeenLastCalledWith(row.id, null);
});

test("a late inventory does not bring the stack back", async () => {
  const row = await purged("shop/read");
  await recordReadInventory(desk.service, row, { inventory: [], outputs: {}, outputValues: new Map(), references: [] });
  expect(await findStack(desk.db, row.id)).toBeUndefined();
});
