// What each signal may do. The last test fails when a signal has no row.
import { expect, test } from "vitest";
import { cancelBySignal, decideBySignal } from "../../service/deployments/from-temporal.js";
import { getDeployment } from "../../store/deployments.js";
import * as messages from "../../workflows/messages.js";
import { desk, useGuardedDesk, type Stack, newStack, submit, awaitingApproval } from "../support/guards/stacks.js";

useGuardedDesk();

const signalRows: Record<string, (stack: Stack) => Promise<void>> = {
  approve: (stack) => isIgnored(stack, "approved"),
  reject: (stack) => isIgnored(stack, "rejected"),
  cancel: (stack) => staysInItsStack(stack, false),
  forceCancel: (stack) => staysInItsStack(stack, true),
};
/** These only tell a workflow to read the store again, what to show, or to measure the checks that are on record. */
const harmlessSignals = ["wake", "showProgress", "measure"];

async function isIgnored(stack: Stack, decision: "approved" | "rejected") {
  const id = await awaitingApproval(stack);
  await decideBySignal(desk.service, id, decision);
  expect((await getDeployment(desk.db, id)).status).toBe("awaiting_approval");
  expect(await desk.ask("admin", `GET /v1/deployments/${id}/logs`)).toContain("approval.allowSignals is off");
}

async function staysInItsStack(stack: Stack, force: boolean) {
  const id = await submit(stack, { operation: "up" });
  await cancelBySignal(desk.service, id, force, "shop/another");
  expect((await getDeployment(desk.db, id)).status).toBe("queued");
  await cancelBySignal(desk.service, id, force, stack.id);
  expect((await getDeployment(desk.db, id)).status).toBe("cancelled");
}

test.for(Object.keys(signalRows))("the signal %s does no more than it may", async (name) =>
  signalRows[name](await newStack()),
);

test("every signal has a row", () => {
  const signals = Object.values(messages).filter(({ type }) => type === "signal");
  expect(new Set([...Object.keys(signalRows), ...harmlessSignals])).toEqual(new Set(signals.map(({ name }) => name)));
});
