import { expect, test } from "vitest";
import { endRun } from "../../service/runs/runs.js";
import { BAD, judge, wrongCode, wrongHooks } from "../chaos/judge.js";
import { gather, runChaos } from "../chaos/run.js";
import { midCreateWithoutHold } from "../support/faults.js";
import { tool } from "../support/tools.js";
import { startYard } from "../support/yard.js";

test(
  "a short chaos run keeps every guarantee, in the sandbox and with the state in the store",
  { timeout: 900_000 },
  async () => {
    const kinds = [
      "kill a runner",
      "kill a worker",
      "cancel",
      "kill a host",
      "reset a deployment",
      "short store outage",
      "push, and kill a runner",
      "force-push",
      "git outage",
      "kill a hook's host",
      "break a canary, and terminate its rollout",
    ];
    const report = await runChaos({
      seed: 7,
      stacks: 4,
      deployments: 20,
      faults: kinds.length,
      kinds,
      sandbox: true,
      pulumi: await tool("pulumi-current"),
    });
    expect(report).toMatchObject({ violations: [], faults: kinds.length });
    expect(report.versionsRun).toBeGreaterThan(1);
    expect(report.hooksRun).toBeGreaterThan(3);
  },
);

test("the judge fails a write by other code than that on the record", () => {
  const write = { op: "update", stack: "chaos/a", tag: "first" };
  const ledger = [{ ...write, code: "old" }, { ...write, code: "new" }, write];
  expect(wrongCode(ledger as never, () => "old")).toEqual([
    "chaos/a: first ran new, and its record says old",
    "chaos/a: first ran undefined, and its record says old",
  ]);
});

test("the judge fails a hook that runs twice, and a wave after a failed check", () => {
  const canary = { stack: "release/canary-1", deployment: "one", tag: BAD };
  const later = { stack: "release/later-2", deployment: "two", tag: BAD };
  expect(wrongHooks([canary, { ...later, tag: "good" }])).toEqual([]);
  expect(wrongHooks([canary, canary, later])).toEqual([
    "release/canary-1: the hook of one ran twice",
    "release/later-2: its wave started after a failed check",
  ]);
});

test("the judge fails a run in which an engine is taken for dead without the exit check", async ({
  onTestFinished,
}) => {
  const yard = await startYard({
    // The store would refuse the first engine its writes.
    fileBackend: true,
    settings: { engine: { interruptSeconds: 400, killSeconds: 500, takeoverSeconds: 600 } },
  });
  onTestFinished(() => yard.stop());
  const stack = "unchecked/a";
  const { id, run, create, open } = await midCreateWithoutHold(yard, stack);
  // What a takeover does, less the proof that the runner has exited. The runner is frozen, so it cannot step in.
  await yard.freeze(run.runner.pid);
  await endRun(yard.db, { key: `${id}/up/0`, deploymentId: id, step: "up" }, { outcome: "lost", clean: false });
  await yard.cloud.sees({ stack, event: "start" }, 2);
  open();
  await yard.cloud.sees({ engine: create.engine, event: "end" });
  const { status } = await yard.final(id);

  const evidence = await gather(yard, yard.client, new Map([[stack, [{ id, tag: "first" }]]]), () => status);
  expect(judge(evidence)).toContainEqual(expect.stringMatching(/engines \d+ and \d+ overlap/));
  expect(judge(evidence)).toContainEqual(expect.stringContaining("Thing::a was made twice"));
});
