// The counting queries of tenants and proposals. Other tests run them on SQLite, so this is for PostgreSQL.
import { expect, test } from "vitest";
import { Keyring } from "../../store/keyring.js";
import { mergeLabels } from "../../store/labels.js";
import { replaceResources } from "../../store/resources.js";
import { countResources } from "../../store/stack-outlines.js";
import { getStack } from "../../store/stacks.js";
import { openStore } from "../../store/store.js";
import { listTenants } from "../../store/tenants.js";
import { held } from "./endings.js";
import { makeKey } from "./keys.js";

export function fleetSuite(freshUrl: () => Promise<string>) {
  test("tenants, and the resources that a destroy would keep, are counted", async ({ onTestFinished }) => {
    const { db } = await openStore(await freshUrl(), new Keyring(makeKey()));
    onTestFinished(() => db.destroy());
    for (const stack of ["a", "b"]) {
      await db
        .insertInto("stacks")
        .values({ id: `p/${stack}`, project: "p", stack, listed: 1 })
        .execute();
      await mergeLabels(db, `p/${stack}`, { tenant: "Acme" });
    }
    await replaceResources(db, await getStack(db, "p/a"), [
      held("disk", { retain: true }),
      held("cache"),
      held("a", { urn: "urn:pulumi:a::p::pulumi:pulumi:Stack::p-a" }),
    ]);

    const { items } = await listTenants(db, [{ projects: ["p"] }], { by: "tenant", q: "ac", stale: false, limit: 10 });
    expect(items).toEqual([{ name: "Acme", stacks: 2, stale: 0 }]);
    expect([...(await countResources(db, ["p/a", "p/b"], "pulumi:pulumi:Stack"))]).toEqual([
      ["p/a", { total: 2, protect: 0, retain: 1 }],
    ]);
  });
}
