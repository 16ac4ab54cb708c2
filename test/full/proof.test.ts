// A few sequences of the proof. `npm run proof` runs as many as you like.
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { emptyState } from "../../state/snapshot.js";
import { THING } from "../proof/declarations.js";
import { openLab, type Lab } from "../proof/lab.js";
import { importAll } from "../proof/prefixes.js";
import { proveSeed, type Counts } from "../proof/run.js";
import { tool } from "../support/tools.js";

let lab: Lab;
beforeAll(async () => void (lab = await openLab(await tool("pulumi-current"), process.env.TEST_VAULT_URL!)));
afterAll(() => lab.close());

test("with a journal, the store exports what file:// does, and the CLI imports every prefix", async () => {
  const counts: Counts = {};
  for (const seed of [1, 7, 27]) await proveSeed(lab, seed, counts, { exports: true });
  expect(Object.keys(counts)).toEqual(expect.arrayContaining(["entry: rebuiltBaseState", "trouble: kill"]));
  expect(counts["prefixes imported"]).toBeGreaterThan(100);
  expect(counts["states compared in the middle of an operation"]).toBeGreaterThan(5);
});

test.each([
  [269, "a feature that only a pending operation uses does not raise the state's version"],
  [470, "an update that is killed after a refresh and an alias keeps the references to the old URN"],
])("seed %i: %s", async (seed) => {
  const counts: Counts = {};
  await proveSeed(lab, seed, counts);
  expect(counts["operations compared"]).toBeGreaterThanOrEqual(3);
});

test("with whole checkpoints, it does too", async () => {
  const counts: Counts = {};
  await proveSeed(lab, 2, counts, { journal: false });
  expect(counts).toMatchObject({ "operations compared": 5, "prefixes imported": 0 });
});

test("one import of many states fails if any of them is not sound, even where another has what it lacks", async () => {
  const urn = (name: string) => `urn:pulumi:main::proof::${THING}::${name}`;
  const first = { urn: urn("first"), type: THING };
  const second = { urn: urn("second"), type: THING, dependencies: [first.urn] };
  const stateOf = (...resources) => ({ ...emptyState, deployment: { ...emptyState.deployment, resources } });
  await importAll(lab, join(lab.dir, "sound"), [stateOf(first), stateOf(first, second)]);
  await expect(importAll(lab, join(lab.dir, "flawed"), [stateOf(first), stateOf(second)])).rejects.toThrow(
    /refers to missing resource/,
  );
});
