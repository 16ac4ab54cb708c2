// Which stacks go in which wave.
import { describe, expect, test } from "vitest";
import { parseWaves } from "../../model/rollouts/waves-text.js";
import { divideIntoWaves } from "../../model/rollouts/waves.js";
import { openLinkedDesk } from "../support/linked-desk.js";

function sizes(waves, total: number, unchanged: number[] = []) {
  const stacks = Array.from({ length: total }, (_, at) => ({ id: String(at), isUnchanged: unchanged.includes(at) }));
  return divideIntoWaves(stacks, waves).map((wave) => wave.length);
}

test("waves say how much of the fleet is done, and the last takes the rest", () => {
  expect([sizes([1, "10%", "100%"], 50), sizes([1, "10%"], 3), sizes([5, 2], 4)]).toEqual([[1, 4, 45], [1, 2], [4]]);
});

test("a stack that has to go first, though it does not change, is not the whole canary", () => {
  expect(sizes([1, "100%"], 4, [0])).toEqual([2, 2]);
});

test("waves read as they are typed", () => {
  const waves = [{ selector: "canary" }, 2, "10%", { selector: "tier=paid,region!=eu" }, { selector: "7" }];
  expect(parseWaves("canary, 2,10%, [tier=paid,region!=eu] ,[7]")).toEqual(waves);
  expect(parseWaves("1.5,,-1,200%")).toEqual(["1.5", "", "-1", "200%"]);
});

describe("a wave with a selector", () => {
  async function fleet(labels: Record<string, object>, reads: Record<string, string[]> = {}) {
    const desk = await openLinkedDesk();
    for (const [name, own] of Object.entries(labels)) await desk.up(name, reads[name], { labels: own });
    async function wavesOf(id: string) {
      const { items } = await desk.ask(`GET /v1/rollouts/${id}/stacks`);
      return Object.fromEntries(items.map(({ stack, wave }) => [stack, wave]));
    }
    const request = (plan: object) => ({ project: "shop", set: { title: "new" }, ...plan });
    const plan = async (plan: object) => wavesOf((await desk.ask("POST /v1/rollouts", request(plan))).id);
    return { desk, request, plan, wavesOf };
  }

  test("has the stacks that match, which count toward later waves and are kept out of earlier ones", async () => {
    const { plan } = await fleet({ a: { tier: "paid" }, b: {}, c: {}, d: {}, e: {}, f: { canary: "yes" } });
    const waves = [{ selector: "canary" }, "50%", "100%", { selector: "tier=paid" }];
    expect(await plan({ waves })).toEqual({ f: 1, b: 2, c: 2, d: 3, e: 3, a: 4 });
    expect(await plan({ waves: [{ selector: "canary" }] })).toEqual({ f: 1, a: 2, b: 2, c: 2, d: 2, e: 2 });
  });

  test("brings what its stacks read, and with `by` the rest of their tenants", async () => {
    const labels = { net: {}, a: { tenant: "a" }, db: { tenant: "z" }, web: { tenant: "z", canary: "yes" } };
    const { plan } = await fleet(labels, { web: ["net"] });
    const waves = [{ selector: "canary=yes" }];
    expect(await plan({ waves })).toEqual({ net: 1, web: 1, a: 2, db: 2 });
    expect(await plan({ waves, by: "tenant" })).toEqual({ net: 1, web: 1, db: 1, a: 2 });
  });

  test("is refused if it matches none, or cannot be read", async () => {
    const { desk, request } = await fleet({ a: {}, b: { canary: "yes" } });
    const send = (selector: string) => desk.send("admin", "POST /v1/rollouts", request({ waves: [{ selector }] }));
    const misspelt = await send("canery=yes");
    expect(misspelt.status).toBe(400);
    expect(misspelt.body.detail).toContain("matches canery=yes, which chooses wave 1");
    expect((await send("canary = = yes")).status).toBe(400);
    expect((await desk.ask("GET /v1/rollouts")).items).toEqual([]);
  });

  test("goes by a list's own labels, and has a stand-in when the list does not change its stacks", async () => {
    const { desk, wavesOf } = await fleet({});
    const row = (name: string, labels = {}) => ({ stack: `shop/${name}`, program: "site", labels });
    async function apply(stacks: object[]) {
      const { rollouts } = await desk.ask("POST /v1/apply", { stacks, waves: [{ selector: "canary" }] });
      await desk.runRollout(rollouts[0].id);
      return wavesOf(rollouts[0].id);
    }
    const first = [row("a"), row("b", { canary: "yes" })];
    expect(await apply(first)).toEqual({ b: 1, a: 2 });
    expect(await apply([...first, row("c"), row("d")])).toEqual({ c: 1, d: 2 });
  });
});
