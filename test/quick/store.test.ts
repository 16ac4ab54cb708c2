import { rmSync } from "node:fs";
import { join } from "node:path";
import { CompiledQuery } from "kysely";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { findNewestUnfinished, listDeployments, readOptionsOf } from "../../store/deployments.js";
import { Keyring } from "../../store/keyring.js";
import { openStore } from "../../store/store.js";
import { makeKey } from "../support/keys.js";
import { failuresSuite } from "../support/failures-suite.js";
import { stateSuite } from "../support/state-suite.js";
import { storeSuite } from "../support/store-suite.js";
import { tempDir } from "../support/yard.js";

const dir = tempDir();
let count = 0;
afterAll(() => rmSync(dir, { recursive: true }));

storeSuite(async () => join(dir, `${++count}.db`));
stateSuite(async () => join(dir, `${++count}.db`));
failuresSuite(async () => join(dir, `${++count}.db`));

test("one stack's deployments are looked up by that stack, whatever else is asked of them", async () => {
  const { db } = await openStore(join(dir, "plans.db"), new Keyring(makeKey()));
  onTestFinished(() => db.destroy());
  const queries: CompiledQuery[] = [];
  const watched = db.withPlugin({
    transformQuery: ({ node, queryId }) => (queries.push(db.getExecutor().compileQuery(node, queryId)), node),
    transformResult: async ({ result }) => result,
  });
  await findNewestUnfinished(watched, "p/s", { operations: ["up"] });
  await readOptionsOf(watched, "p/s", "up", 0);
  for (const filter of [{ projects: ["p"] }, { status: "succeeded" }, { operation: "up" }] as const) {
    await listDeployments(watched, { stackId: "p/s", ...filter } as never, { limit: 1 });
  }
  expect(queries).toHaveLength(5);
  for (const { sql, parameters } of queries) {
    const { rows } = await db.executeQuery(CompiledQuery.raw(`explain query plan ${sql}`, [...parameters]));
    expect(rows[0]).toMatchObject({ detail: expect.stringContaining("(stack_id=?") });
  }
});
