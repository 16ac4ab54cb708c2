// What is said of a rollout before and while it runs is what then happens.
import { describe, expect, test } from "vitest";
import { openCodeDesk, type CodeDesk } from "../support/code-desk.js";
import { openLinkedDesk } from "../support/linked-desk.js";

async function fleetOf(names: string[]) {
  const desk = await openCodeDesk();
  for (const name of names) await desk.up(name, { inputs: { cloud: "none", seats: 1 }, labels: { tier: "free" } });
  return desk;
}

const propose = (desk: CodeDesk, request: object) => desk.ask("POST /v1/rollouts/proposal", request);
const run = async (desk: CodeDesk, request: object, failing?: string[]) =>
  desk.runRollout((await desk.ask("POST /v1/rollouts", request)).id, failing);
const offersOf = ({ offers }) => Object.fromEntries(offers.map(({ action, effect }) => [action, effect]));

describe("a proposal", () => {
  test("has only the stacks that the rollout takes, and its confirmation lets no other join", async () => {
    const desk = await fleetOf(["a", "b", "pinned"]);
    await desk.deployedStack();
    await desk.ask("PATCH /v1/stacks/shop/pinned", { pinned: true });
    const v2 = await desk.release("v2");

    const request = { version: v2, waves: [1, "100%"] };
    const { confirmation, ...proposal } = await propose(desk, request);
    expect(proposal).toMatchObject({
      title: "Deploy v2 to 2 stacks",
      stacks: [
        { stack: "shop/a", wave: 1 },
        { stack: "shop/b", wave: 2 },
      ],
      leftOut: [{ stack: "shop/pinned" }],
    });
    expect((await desk.ask("GET /v1/rollouts")).items).toEqual([]);

    await desk.up("late", { inputs: { cloud: "none" }, version: "v1" });
    await desk.ask("PATCH /v1/stacks/shop/pinned", { pinned: false });
    expect(await run(desk, { ...request, ...confirmation })).toMatchObject({ title: proposal.title });
    expect(await desk.fleet("program=app")).toEqual({ a: v2, b: v2, late: desk.v1, pinned: desk.v1 });
  });

  test("cannot be confirmed once its name stands for other code", async () => {
    const desk = await fleetOf(["a"]);
    await desk.release("v2");
    const { title, confirmation } = await propose(desk, { version: "latest" });
    expect(title).toBe("Deploy v2 to 1 stack");
    await desk.release("v3");
    const { body } = await desk.send("POST /v1/rollouts", { version: "latest", ...confirmation });
    expect(body.code).toBe("superseded");
  });

  test("names the field that is wrong, and a block", async () => {
    const desk = await fleetOf(["a"]);
    await desk.ask(`POST /v1/programs/app/versions/${await desk.release("v2")}/block`, { reason: "It leaks" });
    const wrong: [string, object][] = [
      ["selector", {}],
      ["selector", { selector: "tier=gold" }],
      ["project", { project: "none" }],
      ["version", { program: "app", version: "v9" }],
      ["version", { program: "app", version: "v2" }],
      ["by", { program: "app", by: "tennant" }],
    ];
    for (const [path, request] of wrong)
      expect((await desk.send("POST /v1/rollouts/proposal", request)).body.issues).toMatchObject([{ path }]);

    const dryRun = await desk.ask("POST /v1/rollouts", { version: "v2", dryRun: true });
    expect(dryRun.warnings).toEqual(["No stack can move to v2 of app, since admin has blocked it: It leaks"]);
  });

  test("of a destroy says which stacks would stay", async () => {
    const desk = await openLinkedDesk();
    await desk.up("network");
    await desk.up("data", ["network"]);
    await desk.up("other");
    await desk.ask("PATCH /v1/stacks/shop/data", { protected: true });
    const { stacks } = await desk.ask("POST /v1/rollouts/proposal", { project: "shop", operation: "destroy" });
    expect(stacks).toMatchObject([
      { stack: "shop/data", refusal: expect.stringContaining("protected") },
      { stack: "shop/other", refusal: null },
      { stack: "shop/network", refusal: expect.stringContaining("depends on it") },
    ]);
  });
});

test("a request that is sent twice with one key starts one rollout", async () => {
  const desk = await fleetOf(["a"]);
  const headers = { authorization: "Bearer admin", "idempotency-key": "once" };
  const send = async (seats: number) =>
    (
      await desk.app.inject({ method: "POST", url: "/v1/rollouts", headers, body: { program: "app", set: { seats } } })
    ).json();
  const answers = [...(await Promise.all([send(2), send(2)])), await send(2)];
  const { items } = await desk.ask("GET /v1/rollouts");
  expect(answers.map(({ id }) => [id])).toEqual(Array(3).fill(items.map(({ id }) => id)));
  expect((await send(3)).code).toBe("idempotency_conflict");
});

test("a rollout shows the values that it sets, and no secret, and so does its rollback", async () => {
  const desk = await openCodeDesk();
  desk.repo.commit(
    {
      "programs/vault.ts": `import { defineProgram, secret, z } from "stackyard";
        export default defineProgram({ name: "vault", inputs: z.object({ seats: z.number(), key: secret(z.string()) }), run: () => ({}) });`,
    },
    "Add the vault",
  );
  await desk.sync();
  await desk.up("a", { program: "vault", inputs: { seats: 1, key: "hush-before" } });
  const request = { program: "vault", set: { seats: 2, key: "hush-after" }, secrets: { password: "hush-word" } };
  const dryRun = await run(desk, { ...request, dryRun: true });
  const rollout = await run(desk, { from: dryRun.id });
  expect(rollout.change).toMatchObject({ inputs: { seats: 2, key: "[secret]" }, secrets: { password: "[secret]" } });

  const rollback = await desk.ask(`GET /v1/rollouts/${rollout.id}/rollback`);
  expect(rollback.groups[0].differences).toContainEqual({ path: "inputs.key", before: "[secret]", after: "[secret]" });
  expect(JSON.stringify([dryRun, rollout, rollback])).not.toContain("hush");

  await desk.db.updateTable("rollouts").set({ shown_change: null }).execute();
  const { change } = await desk.ask(`GET /v1/rollouts/${rollout.id}`);
  expect(change.inputs).toEqual({ seats: "[secret]", key: "[secret]" });
});

describe("the actions that a rollout offers", () => {
  test("say that a resume passes no approval, and an approval is for the wave that was shown", async () => {
    const desk = await fleetOf(["a", "b", "c"]);
    const { id, offers } = await run(desk, { program: "app", set: { seats: 2 }, waves: [1, 2], approveWaves: true });
    expect(offers).toContainEqual({ action: "approve", effect: "1 stack will be deployed.", wave: 2 });
    const paused = await desk.ask(`POST /v1/rollouts/${id}/pause`);
    expect(offersOf(paused).resume).toBe("No stack will be deployed until wave 2 is approved.");
    expect(offersOf(paused).retry).toBeUndefined();
    await desk.ask(`POST /v1/rollouts/${id}/resume`);
    expect(await desk.runRollout(id)).toMatchObject({ status: "awaiting_approval", counts: { succeeded: 1 } });

    const { confirmation } = await desk.ask(`GET /v1/rollouts/${id}/rollback`);
    await desk.ask(`POST /v1/rollouts/${id}/approve`, { wave: 2 });
    await desk.runRollout(id);
    expect((await desk.send(`POST /v1/rollouts/${id}/approve`, { wave: 2 })).body.code).toBe("superseded");
    expect((await desk.send(`POST /v1/rollouts/${id}/rollback`, confirmation)).body.code).toBe("superseded");
  });

  test("say that a dry run only previews, and end with a rollback", async () => {
    const desk = await fleetOf(["a", "b"]);
    const request = { program: "app", set: { seats: 2 }, maxFailures: 1 };
    const dryRun = await run(desk, { ...request, dryRun: true }, ["b"]);
    expect(offersOf(dryRun)).toEqual({ retry: "1 failed stack will be previewed again." });

    const failed = await run(desk, request, ["b"]);
    expect(Object.keys(offersOf(failed))).toEqual(["retry", "rollback"]);
    const back = await desk.runRollout((await desk.ask(`POST /v1/rollouts/${failed.id}/rollback`)).id);
    expect(back).toMatchObject({ title: "Roll back 2 stacks", offers: [] });
    expect(await desk.ask(`GET /v1/rollouts/${failed.id}`)).toMatchObject({ rolledBackBy: back.id, offers: [] });
  });
});

test("a rollback says first what each stack goes back to, and which cannot", async () => {
  const desk = await fleetOf(["a", "b", "moved"]);
  const v2 = await desk.release("v2");
  await desk.ask("POST /v1/programs/app/versions/v1/promote");
  const { id } = await run(desk, { version: "v2", promote: true, set: { seats: 2 } });
  await desk.up("moved", { set: { seats: 7 } });

  const differences = [
    { path: "version", before: v2, after: desk.v1 },
    { path: "inputs.seats", before: 2, after: 1 },
  ];
  expect(await desk.ask(`GET /v1/rollouts/${id}/rollback`)).toMatchObject({
    title: "Roll back 2 stacks",
    groups: [{ stacks: ["shop/a", "shop/b"], differences }],
    leftOut: [{ stack: "shop/moved", reason: expect.stringContaining("inputs.seats") }],
    promotes: { app: desk.v1 },
  });

  await desk.ask("POST /v1/programs/app/versions/v1/block", { reason: "It leaks" });
  const { groups, leftOut } = await desk.ask(`GET /v1/rollouts/${id}/rollback`);
  expect([groups, leftOut[0].reason]).toEqual([[], expect.stringContaining("It leaks")]);
});
