// What operators watch. Prometheus is real; the chats and the collector of traces are a server that keeps what it gets.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { parse } from "yaml";
import { freePort, startServer, type Server } from "../support/process.js";
import { startReceiver } from "../support/receiver.js";
import { root } from "../support/service.js";
import { tool } from "../support/tools.js";
import { until } from "../support/until.js";
import { startYard, type Yard } from "../support/yard.js";

const shipped = join(root, "deploy", "monitoring");
const [traceId, callerSpan] = ["4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"];
const UNRULY = "<!channel> [pay here](http://127.0.0.1/) & *now*";

let yard: Yard;
let receiver: Awaited<ReturnType<typeof startReceiver>>;
let prometheus: Server;
let address: string;
let failed: string;

const ask = async (path: string) => (await (await fetch(`http://${address}/api/v1/${path}`)).json()).data;
const query = async (expression: string) => (await ask(`query?query=${encodeURIComponent(expression)}`)).result;

beforeAll(async () => {
  receiver = await startReceiver();
  const healthPort = await freePort();
  const events = ["deployment.finished"];
  yard = await startYard({
    env: { SLACK_URL: `${receiver.url}/slack`, TRACES_KEY: "the-collector's-key" },
    settings: {
      publicUrl: "https://stackyard.example.com",
      worker: { healthPort },
      tracing: { endpoint: receiver.url, headers: { "x-key": { env: "TRACES_KEY" } } },
      webhooks: [
        { name: "slack", format: "slack", url: { env: "SLACK_URL" }, events },
        { name: "teams", format: "teams", url: `${receiver.url}/teams`, events },
      ],
    },
  });
  const targets = [new URL(yard.env.STACKYARD_URL).host, `127.0.0.1:${healthPort}`];
  const config = {
    global: { scrape_interval: "1s", evaluation_interval: "1s" },
    rule_files: [join(shipped, "alerts.yaml")],
    scrape_configs: [{ job_name: "stackyard", static_configs: [{ targets }] }],
  };
  writeFileSync(join(yard.dir, "prometheus.yml"), JSON.stringify(config));
  address = `127.0.0.1:${await freePort()}`;
  prometheus = startServer(await tool("prometheus"), [`--web.listen-address=${address}`], { cwd: yard.dir });
  await prometheus.ready(() => ask("rules"));

  const request = yard.things({ things: { a: {}, b: { fail: UNRULY } }, chain: true }, { refresh: false });
  const headers = { traceparent: `00-${traceId}-${callerSpan}-01` };
  failed = (await (await yard.fetch("/v1/stacks/shop/acme/deployments", { json: request, headers })).json()).id;
  await yard.final(failed);
  await yard.client.configure("shop/far", { pool: "far" }, { create: true });
  await yard.submit("shop/far", yard.things());
});
afterAll(async () => {
  await prometheus?.stop();
  await yard.stop();
  receiver.stop();
});

test("a trace runs from the caller's span through the workflow to each resource", async () => {
  const { headers, body } = await until(() => receiver.at("/v1/traces")[0]);
  const { spans } = body.resourceSpans[0].scopeSpans[0];
  const parentOf = (span) => spans.find(({ spanId }) => spanId === span.parentSpanId);
  const pathOf = (span) => `${parentOf(span) ? pathOf(parentOf(span)) : span.parentSpanId} > ${span.name}`;
  const resources = spans.filter(({ name }) => name.includes("ledger:index:Thing"));
  expect(resources.map(pathOf)).toEqual(
    Array(2).fill(`${callerSpan} > deployment up > workflow > up > create ledger:index:Thing`),
  );
  expect(resources.map(({ status }) => status?.code)).toEqual([undefined, 2]);
  expect(new Set(spans.map(({ spanId }) => spanId)).size).toBe(spans.length);
  expect([headers["x-key"], ...new Set(spans.map((span) => span.traceId))]).toEqual(["the-collector's-key", traceId]);
  for (const span of spans.filter(parentOf)) {
    expect(BigInt(span.startTimeUnixNano), span.name).toBeGreaterThanOrEqual(BigInt(parentOf(span).startTimeUnixNano));
    expect(BigInt(span.endTimeUnixNano), span.name).toBeLessThanOrEqual(BigInt(parentOf(span).endTimeUnixNano));
  }
});

test("a chat gets a readable message with a link, in which a provider's text stays text", async () => {
  const link = `https://stackyard.example.com/deployments/${failed}`;
  const slack = (await until(() => receiver.at("/slack")[0])).body;
  expect(slack.blocks).toMatchObject([
    { text: { type: "plain_text", text: "shop/acme: up failed" } },
    { text: { type: "plain_text", text: expect.stringContaining("&lt;!channel&gt;") } },
    { text: { type: "plain_text", text: expect.stringContaining("one summary") } },
    { elements: [{ text: `<${link}|Open in Stackyard>` }] },
  ]);
  const teams = (await until(() => receiver.at("/teams")[0])).body;
  expect(teams.attachments[0].content).toMatchObject({
    body: [
      { inlines: [{ text: "shop/acme: up failed" }] },
      { inlines: [{ type: "TextRun", text: expect.stringContaining(UNRULY) }] },
      { inlines: [{ text: expect.stringContaining("one summary") }] },
    ],
    actions: [{ url: link }],
  });
});

test("Prometheus evaluates every rule, and those of a failed stack and of a pool without workers start", async () => {
  const active = async () =>
    (await ask("alerts")).alerts.map(({ labels }) => `${labels.alertname} ${labels.pool}`).sort();
  const expected = ["StackyardPoolHasNoWorker far", "StackyardStacksFailed undefined"];
  await expect.poll(active, { timeout: 120_000 }).toEqual(expected);
  const { rules } = (await ask("rules")).groups[0];
  expect(rules.map(({ health }) => health)).toEqual(Array(9).fill("ok"));
});

test("each metric that a rule names exists, and each query of the dashboard has data", async () => {
  const { rules } = parse(readFileSync(join(shipped, "alerts.yaml"), "utf8")).groups[0];
  const named = rules.flatMap(({ expr }) => expr.match(/stackyard_\w+/g));
  // The API and the worker are scraped separately, so either's metrics may come later.
  await expect.poll(() => ask("label/__name__/values"), { timeout: 120_000 }).toEqual(expect.arrayContaining(named));
  const { panels } = JSON.parse(readFileSync(join(shipped, "dashboard.json"), "utf8"));
  for (const { expr } of panels.flatMap(({ targets }) => targets)) {
    await until(async () => (await query(expr.replace("$__rate_interval", "1m"))).length > 0, expr);
  }
  await yard.api.kill();
  await until(async () => (await query('ALERTS{alertname="StackyardApiDown"}')).length === 1);
  await yard.startApi();
});
