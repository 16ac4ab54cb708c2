// Every route, against tokens that each lack one right, and against the audit log. The last tests fail when a route has
// no row.
import { sql } from "kysely";
import { afterEach, describe, expect, test } from "vitest";
import { routeActions } from "../../api/refusals.js";
import { routeRows } from "../support/guards/routes.js";
import { desk, lowerGuards, newStack, tokens, useGuardedDesk } from "../support/guards/stacks.js";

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
    "tokens",
    "people",
    "signing_keys",
  ] as const;
  const blocks = await desk.db.selectFrom("versions").select(["id", "block"]).execute();
  const rows = await Promise.all(tables.map((table) => desk.db.selectFrom(table).selectAll().execute()));
  return JSON.stringify([rows, blocks]);
}

/** Sends a request, and gives its answer with the entries that it left in the audit log. */
async function sendAudited(token: string, route: string, body?: object) {
  const { last } = await desk.db.selectFrom("audit").select(desk.db.fn.max("n").as("last")).executeTakeFirstOrThrow();
  const answer = await desk.send(token, route, body);
  const entries = desk.db.selectFrom("audit").select(["actor_name as actor", "action", "outcome"]);
  return { token, ...answer, entries: await entries.where("n", ">", last).execute() };
}

/** What the audit log calls the row's request. */
function actionOf(route: string) {
  const key = route.split(",")[0].replace(/\{(\w+)\}/g, ":$1");
  return routeActions[key] ?? (route.endsWith("with secrets") ? "secret.read" : "read");
}

async function whileAuditFails<T>(work: () => Promise<T>) {
  await sql`create trigger broken before insert on audit begin select raise(abort, 'planned'); end`.execute(desk.db);
  return work().finally(() => sql`drop trigger broken`.execute(desk.db));
}

describe("a request", () => {
  afterEach(() => desk.ask("admin", "POST /v1/queue/resume"));

  test.for(routeRows)("$route", async (row) => {
    const action = actionOf(row.route);
    const isRecorded = action !== "read" || !(row.route.startsWith("GET") || row.onlyReads);
    const refused = [
      ...row.scopes.map((scope) => `no_${scope}`),
      ...(row.otherProject ? [] : ["other_project"]),
      ...(row.otherProject || row.otherLabel ? [] : ["other_label"]),
      ...(row.profiles ? ["other_profile"] : []),
    ];
    const [route, body] = await row.request(await newStack());
    const before = await snapshot();
    expect(await sendAudited("unknown", route, body)).toMatchObject({
      status: 401,
      entries: [{ actor: "(unknown)", action, outcome: "refused" }],
    });
    for (const token of refused) {
      const answer = await sendAudited(token, route, body);
      // A selector that matches nothing in the token's reach is answered like any other that matches nothing.
      if (token === "other_label" && /^No (deployed )?stack matches/.test(answer.body.detail)) continue;
      const entries = [{ actor: token, action, outcome: "refused" }];
      expect(answer).toMatchObject({ token, status: 403, body: { code: "forbidden" }, entries });
      // A refusal names only what the caller has named itself.
      if (!JSON.stringify([route, body]).includes("shop") && token !== "other_profile")
        expect(answer.body.detail).not.toContain("shop");
    }
    if (row.otherLabel === "not found") expect((await desk.send("other_label", route)).status).toBe(404);
    // Nothing changes, and no secret is shown, without its entry.
    if (isRecorded) expect((await whileAuditFails(() => desk.send("admin", route, body))).status).toBe(500);
    expect(await snapshot()).toBe(before);
    if (row.otherProject === "sees nothing") {
      expect((await desk.ask("other_project", route)).items).toEqual([]);
      if (!row.otherLabel) expect((await desk.ask("other_label", route)).items).toEqual([]);
      expect((await desk.ask("user", route)).items).not.toEqual([]);
    }

    // No more than the row's rights are needed.
    const left = ["user", ...refused, ...(row.otherLabel === "not found" ? ["other_label"] : [])];
    for (const token of Object.keys(tokens).filter((name) => !left.includes(name))) {
      await desk.ask("admin", "POST /v1/queue/resume");
      await lowerGuards();
      const answer = await sendAudited(token, ...(await row.request(await newStack())));
      expect(answer.status, JSON.stringify(answer)).toBeLessThan(300);
      if (isRecorded) expect(answer.entries).toContainEqual({ actor: token, action, outcome: "allowed" });
      else expect(answer.entries).toEqual([]);
    }
  });
});

function documentedRoutes() {
  const paths = Object.entries(desk.app.swagger().paths).filter(([path]) => path.startsWith("/v1/"));
  return paths.flatMap(([path, methods]) => Object.keys(methods).map((method) => `${method.toUpperCase()} ${path}`));
}

test("every route has a row", () => {
  // These depend on no scope. test/full/sources.test.ts has the first, and test/quick/identity the others.
  const elsewhere = [
    "POST /v1/sources/{name}/webhook",
    "GET /v1/sign-in",
    "POST /v1/sessions",
    "DELETE /v1/sessions/current",
    "POST /v1/ci-tokens",
    "DELETE /v1/tokens/{id}",
    "GET /v1/tokens/{id}/work",
  ];
  const rows = routeRows.map(({ route }) => route.split(",")[0]);
  expect(new Set([...rows, ...elsewhere])).toEqual(new Set(documentedRoutes()));
});

test("every route that is no GET has an action in the audit log, unless it only reads", () => {
  const unnamed = documentedRoutes().filter((route) => !route.startsWith("GET") && actionOf(route) === "read");
  expect(unnamed.sort()).toEqual(["POST /v1/deployments/{id}/policy-test", "POST /v1/rollouts/proposal"]);
});
