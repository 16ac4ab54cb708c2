// Text that a provider or a program can produce, on both stores. Each must give exactly the same.
import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { startPostgres, type Postgres } from "../support/postgres.js";
import { until } from "../support/until.js";
import { startYard, tempDir, type Yard } from "../support/yard.js";

const programs = tempDir();
writeFileSync(
  join(programs, "unruly.ts"),
  String.raw`import * as pulumi from "@pulumi/pulumi";
  import { randomBytes } from "node:crypto";
  const odd = "a\0b\x1b[2Jc\x9bd";
  export default { name: "unruly", plugins: [{ name: "ledger", version: "1.0.0" }],
    async run({ inputs: { cloud, does } }) {
      const thing = (name, more) => new pulumi.CustomResource("ledger:index:Thing", name, { cloud, ...more }, { version: "1.0.0" });
      if (does === "refuse") thing("a", { fail: odd });
      if (does === "name") thing(odd + randomBytes(4000).toString("hex"), { gate: "never" });
      if (does !== "print") return { odd };
      console.log(odd, "x".repeat(3_000_000));
      process.stderr.write(Buffer.from([0x65, 0xff, 0xed, 0xa0, 0x80, 0x65, 0x0a]));
      await pulumi.log.warn("y".repeat(2_000_000));
      throw new Error(odd + "\ud800" + "😀".repeat(1_000_000));
    } };`,
);
const shown = "a␀b␛[2Jc\uFFFDd";
const unsafe = /[^\P{Control}\t\n\r]|\p{Surrogate}/u;

let postgres: Postgres;
beforeAll(async () => {
  postgres = await startPostgres();
});
afterAll(async () => {
  await postgres.stop();
  rmSync(programs, { recursive: true });
});

describe.each(["SQLite", "PostgreSQL"])("on %s", (store) => {
  let yard: Yard;
  beforeAll(async () => {
    const env = store === "SQLite" ? {} : { STACKYARD_DATABASE_URL: await postgres.createDatabase() };
    yard = await startYard({ programs: [programs], env });
  });
  afterAll(() => yard.stop());
  const up = (does: string) =>
    ({ operation: "up", program: "unruly", inputs: { cloud: yard.cloud.dir, does }, refresh: false }) as const;

  test("megabytes on one line, control characters and broken UTF-8 reach the log whole and printable", async () => {
    const { id, error } = await yard.deploy("print/a", up("print"));
    // The cut at 2,000 falls within a surrogate pair.
    expect(error).toMatchObject({ code: "program_failed", message: `${shown}\uFFFD${"😀".repeat(994)}…` });
    const log = await yard.client.logs(id);
    const count = (character: string) => log.split(character).length - 1;
    expect([count("x") >= 3_000_000, count("y") >= 2_000_000, count("😀")]).toEqual([true, true, 1_000_994]);
    expect([log.includes(`${shown} xxx`), /e\uFFFD+e\n/.test(log), unsafe.test(log)]).toEqual([true, true, false]);
  });

  test("a NUL in a provider's error halts a rollout, which can be rolled back, and outputs keep theirs", async () => {
    expect((await yard.deploy("roll/a", up("nothing"))).outputs).toEqual({ odd: "a\0b\x1b[2Jc\x9bd" });
    const { id } = await yard.client.startRollout({ project: "roll", set: { does: "refuse" } });
    const settled = (of: string) =>
      until(() => yard.client.rollout(of).then((rollout) => rollout.status !== "running" && rollout));
    expect((await settled(id)).counts).toMatchObject({ failed: 1 });
    const [member] = (await yard.client.rolloutStacks(id)).items;
    expect((await yard.client.deployment(member.deploymentId)).error.message).toContain(shown);
    expect((await settled((await yard.client.steerRollout(id, "rollback")).id)).status).toBe("succeeded");
  });

  test("a create that is cut off is reported and can be dismissed, whatever its name", async () => {
    const { id } = await yard.submit("name/a", up("name"));
    await yard.cloud.sees({ stack: "name/a", event: "start" });
    await yard.client.cancel(id, { force: true });
    const { status, possibleOrphans } = await yard.final(id);
    const [{ urn }] = possibleOrphans;
    expect([status, urn.includes(shown), Buffer.byteLength(urn) < 2100]).toEqual(["cancelled", true, true]);
    expect(await yard.state("name/a")).toMatchObject({ pending: [], locks: [] });
    await yard.client.dismiss("name/a", urn);
    expect((await yard.client.orphans("name/a")).items).toEqual([]);
  });
});
