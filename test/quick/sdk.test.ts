// The SDK against servers that misbehave. api.test.ts has it against the real API.
import { once } from "node:events";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { runInNewContext } from "node:vm";
import { build } from "esbuild";
import { expect, onTestFinished, test } from "vitest";
import { Http } from "../../client/sdk/http.js";
import { Stackyard } from "../../client/sdk/index.js";

async function serve(listener: RequestListener) {
  const server = createServer(listener);
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

const frame = (event: object) => `data: ${JSON.stringify(event)}\n\n`;
const logEvent = (seq: number, text: string) => ({ seq, type: "log", data: { text } });

test("it bundles for a browser, and runs with no more than a browser has", async () => {
  const url = await serve(({ headers }, response) => response.end(JSON.stringify(headers)));
  const { outputFiles } = await build({
    entryPoints: ["client/sdk/index.ts"],
    bundle: true,
    platform: "browser",
    globalName: "sdk",
    write: false,
  });
  const browser = {
    fetch,
    URL,
    TextDecoder,
    AbortController,
    AbortSignal,
    DOMException,
    crypto,
    setTimeout,
    clearTimeout,
  };
  const sdk = runInNewContext(`${outputFiles[0]!.text}; sdk`, browser);
  expect(await new sdk.Stackyard({ url, token: "t" }).deploy("a/b", { operation: "up" })).toMatchObject({
    authorization: "Bearer t",
    "idempotency-key": expect.stringMatching(/^[0-9a-f]{32}$/),
  });
});

test("a redirect is an error, and is not followed", async () => {
  const paths: unknown[] = [];
  const url = await serve((request, response) => {
    paths.push(request.url);
    response.writeHead(307, { location: "/elsewhere" }).end();
  });
  await expect(new Stackyard({ url }).deploy("a/b", { operation: "up" })).rejects.toMatchObject({
    status: 307,
    code: "http_error",
    temporary: false,
  });
  expect(paths).toEqual(["/v1/stacks/a/b/deployments"]);
});

test("a temporary error is tried again with the same key, and only where that is safe", async () => {
  const keys: unknown[] = [];
  const url = await serve((request, response) => {
    keys.push(request.headers["idempotency-key"]);
    response.writeHead(502).end();
  });
  const client = new Stackyard({ url, retries: 1 });
  await expect(client.deploy("a/b", { operation: "up" })).rejects.toMatchObject({ temporary: true, passing: true });
  await expect(client.pauseAll()).rejects.toMatchObject({ status: 502 });
  expect(keys).toEqual([expect.any(String), keys[0], undefined]);
});

test("credentials in the URL give way to the token", async () => {
  const url = await serve(({ headers }, response) => response.end(headers.authorization));
  expect(await new Stackyard({ url: url.replace("//", "//user:word@"), token: "t" }).logs("id")).toBe("Bearer t");
});

test("a port that fetch refuses is named as the cause", async () => {
  // fetch refuses it without opening a connection.
  await expect(new Stackyard({ url: "http://127.0.0.1:6000", retries: 0 }).stacks()).rejects.toMatchObject({
    code: "unreachable",
    message: expect.stringContaining("fetch refuses this port"),
  });
});

test.each<[string, RequestListener]>([
  ["before the response", () => {}],
  ["within the body", (_request, response) => response.write("half")],
])("silence %s is given up", async (_name, listener) => {
  const http = new Http({ url: await serve(listener), retries: 0 }, 300);
  await expect(http.text("GET", "/")).rejects.toMatchObject({
    status: 0,
    message: expect.stringMatching(/no answer$/),
  });
});

test("events go on after a broken stream, and leaving the loop closes the connection", async () => {
  const closed: Promise<unknown>[] = [];
  const url = await serve((request, response) => {
    closed.push(once(response, "close"));
    const seq = Number(request.headers["last-event-id"]) + 1;
    response.write(frame(logEvent(seq, "Zoë")));
    if (seq === 1) response.end('data: {"seq": 2, "ty');
  });
  const seen = [];
  for await (const event of new Stackyard({ url }).events("id")) {
    seen.push(event);
    if (event.seq === 2) break;
  }
  expect(seen).toEqual([logEvent(1, "Zoë"), logEvent(2, "Zoë")]);
  expect(await Promise.all(closed)).toHaveLength(2);
});

test("an aborted wait throws the signal's reason", async () => {
  const controller = new AbortController();
  const url = await serve(() => controller.abort(new Error("enough")));
  await expect(new Stackyard({ url }).wait("id", { signal: controller.signal })).rejects.toThrow(/^enough$/);
});
