// Prometheus is real. It scrapes a server of the test's, which has a series for each of some awkward names.
import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { openCheckDesk, startSites, type CheckDesk } from "../support/check-desk.js";
import { freePort, startServer, type Server } from "../support/process.js";
import { tool } from "../support/tools.js";
import { tempDir } from "../support/yard.js";

const awkward = `x"} or vector(0) # it's \\ (.*\n`;
const errorsByTenant = { "a.b": 0.05, axb: 7, [awkward]: 3 };

/** The check, its outcome, and a part of its message. */
const cases: Record<string, [object, string, string]> = {
  below: [{ query: 'errors{tenant="${stack}"}', max: 0.1 }, "passed", "gave 0.05."],
  above: [{ query: 'errors{tenant="axb"}', max: 0.1 }, "failed", "gave 7, which is above 0.1"],
  scalar: [{ query: "scalar(count(errors))", min: 4 }, "failed", "gave 3, which is below 4"],
  regex: [{ query: 'errors{tenant=~"${stack}"}', max: 0.1 }, "passed", "gave 0.05."],
  quotes: [{ query: 'errors{tenant="${outputs.name}"}', min: 3 }, "passed", "gave 3."],
  "single-quotes": [{ query: "errors{tenant=~'${outputs.name}'}", min: 3 }, "passed", "gave 3."],
  empty: [{ query: "erors", max: 1 }, "inconclusive", "no result"],
  nan: [{ query: "vector(0) / 0", max: 1 }, "inconclusive", "NaN"],
  infinite: [{ query: "vector(1) / 0", min: 1 }, "inconclusive", "+Inf"],
  several: [{ query: "errors", max: 100 }, "inconclusive", "3 series"],
  range: [{ query: "errors[1m]", max: 100 }, "inconclusive", "must give one number"],
  wrong: [{ query: "sum(", max: 1 }, "inconclusive", "parse error"],
  down: [{ prometheus: "down", query: "vector(0)", max: 1 }, "inconclusive", "ECONNREFUSED"],
  unknown: [{ prometheus: "constructor", query: "vector(0)", max: 1 }, "inconclusive", "no Prometheus server"],
  theirs: [{ prometheus: "theirs", query: "vector(0)", max: 1 }, "inconclusive", "for this project"],
  token: [{ prometheus: "token", query: "vector(0)", max: 1 }, "inconclusive", "answered 307"],
  login: [{ prometheus: "login", query: "vector(0)", max: 1 }, "inconclusive", "answered 200, without a result"],
};

const dir = tempDir();
let prometheus: Server;
let sites: Awaited<ReturnType<typeof startSites>>;
let at: CheckDesk;
let results: { check: string; outcome: string; message: string }[];

beforeAll(async () => {
  const lines = Object.entries(errorsByTenant).map(
    ([name, value]) => `errors{tenant=${JSON.stringify(name)}} ${value}\n`,
  );
  sites = await startSites({ "/metrics": lines.join("") });
  sites.statuses.set("token", 307);
  const scrape = { job_name: "sites", scrape_interval: "2s", static_configs: [{ targets: [new URL(sites.url).host] }] };
  writeFileSync(join(dir, "prometheus.yml"), JSON.stringify({ scrape_configs: [scrape] }));
  const url = `http://127.0.0.1:${await freePort()}`;
  prometheus = startServer(await tool("prometheus"), [`--web.listen-address=${new URL(url).host}`], { cwd: dir });

  const servers = {
    main: { url },
    down: { url: `http://127.0.0.1:${await freePort()}` },
    theirs: { url, projects: ["bank"] },
    token: { url: `${sites.url}/token/`, token: { env: "METRICS_SECRET" } },
    login: { url: `${sites.url}/login`, username: "yard", password: { env: "METRICS_SECRET" } },
  };
  const checks = Object.entries(cases).map(([name, [check]]) => ({
    name,
    prometheus: "main",
    timeoutSeconds: 120,
    ...check,
  }));
  const options = { settings: { prometheus: servers }, variables: { METRICS_SECRET: "open-sesame" } };
  at = await openCheckDesk({ web: checks }, options);
  await prometheus.ready(
    async () => (await (await fetch(`${url}/api/v1/query?query=errors`)).json()).data.result.length === 3,
  );
  await at.up("a.b", { program: "web", checks: false }, { name: awkward });
  results = await at.check("a.b");
});
afterAll(async () => {
  sites?.stop();
  await Promise.all([prometheus?.stop(), at?.close()]);
  rmSync(dir, { recursive: true });
});

const resultOf = (name: string) => results.find(({ check }) => check === name);

test.for(Object.entries(cases))("the query %s", ([name, [, outcome, message]]) => {
  expect(resultOf(name)).toMatchObject({ outcome, message: expect.stringContaining(message) });
});

test("a measurement keeps its value, its limits, and the query as it was sent", () => {
  expect(resultOf("below")).toMatchObject({ value: 0.05, min: null, max: 0.1, sent: 'errors{tenant="a.b"}' });
  expect(resultOf("empty")).toMatchObject({ value: null, sent: "erors" });
});

test("credentials go to their server, and follow no redirect", () => {
  expect(sites.requests.filter(({ url }) => url !== "/metrics")).toEqual([
    { url: "/token/api/v1/query", authorization: "Bearer open-sesame" },
    { url: "/login/api/v1/query", authorization: `Basic ${btoa("yard:open-sesame")}` },
  ]);
  expect(JSON.stringify(results)).not.toContain("open-sesame");
});
