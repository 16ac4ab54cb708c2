// Every route, against tokens that each lack one right. The last test fails when a route has no row.
import { afterEach, describe, expect, test } from "vitest";
import { tokens, desk, useGuardedDesk, lowerGuards, newStack } from "../support/guards/stacks.js";
import { routeRows } from "../support/guards/routes.js";

useGuardedDesk();

/** Everything that a request could change. */
async function snapshot() {
  const tables = [
    "stacks",
    "deployments",
    "rollouts",
    "members",
    "orphans",
    "labels",
    "dependencies",
    "flags",
    "programs",
    "shared_values",
    "freezes",
  ] as const;
  const blocks = await desk.db.selectFrom("versions").select(["id", "block"]).execute();
  const rows = await Promise.all(tables.map((table) => desk.db.selectFrom(table).selectAll().execute()));
  return JSON.stringify([rows, blocks]);
}

describe("a request", () => {
  afterEach(() => desk.ask("admin", "POST /v1/queue/resume"));

  test.for(routeRows)("$route", async (row) => {
    const refused = [
      ...row.scopes.map((scope) => `no_${scope}`),
      ...(row.otherProject ? [] : ["other_project"]),
      ...(row.profiles ? ["other_profile"] : []),
    ];
    const [route, body] = await row.request(await newStack());
    const before = await snapshot();
    expect((await desk.send("unknown", route, body)).status).toBe(401);
    for (const token of refused) {
      expect([token, await desk.send(token, route, body)]).toMatchObject([
        token,
        { status: 403, body: { code: "forbidden" } },
      ]);
    }
    expect(await snapshot()).toBe(before);
    if (row.otherProject === "sees nothing") {
      expect((await desk.ask("other_project", route)).items).toEqual([]);
      expect((await desk.ask("user", route)).items).not.toEqual([]);
    }

    // No more than the row's rights are needed.
    const limited = Object.keys(tokens).filter((token) => token !== "user" && !refused.includes(token));
    for (const token of limited) {
      await desk.ask("admin", "POST /v1/queue/resume");
      await lowerGuards();
      await desk.ask(token, ...(await row.request(await newStack())));
    }
  });
});

test("every route has a row", () => {
  const paths = Object.entries(desk.app.swagger().paths).filter(([path]) => path.startsWith("/v1/"));
  const routes = paths.flatMap(([path, methods]) =>
    Object.keys(methods).map((method) => `${method.toUpperCase()} ${path}`),
  );
  // A forge has no token. test/full/sources.test.ts checks its signature.
  const signed = "POST /v1/sources/{name}/webhook";
  expect(new Set([...routeRows.map(({ route }) => route.split(",")[0]), signed])).toEqual(new Set(routes));
});
