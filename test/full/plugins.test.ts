// Providers from a git repository and from a private release, served over HTTPS on loopback by the real `git`.
import { once } from "node:events";
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer as createProxy, type IncomingMessage, type ServerResponse } from "node:http";
import { createServer } from "node:https";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { execa } from "execa";
import { afterAll, beforeAll, expect, test } from "vitest";
import { providersBin } from "../support/service.js";
import { startYard, tempDir, type Yard } from "../support/yard.js";

const dir = tempDir();
const programs = join(dir, "programs");
const tokens = { GITHUB_TOKEN: "release-token", GENERIC_VCS_TOKEN: "clone-token" };
const launcher = `#!/bin/sh\nexec ${providersBin}/pulumi-resource-ledger "$@"\n`;
let requests = 0;
/** Pulumi cannot cache a plugin whose address has a port. So the server has a name, and is reached through a proxy. */
const host = "forge.test";
const proxy = createProxy();
let yard: Yard;

async function serveGit(request: IncomingMessage, response: ServerResponse) {
  const [path, query = ""] = (request.url ?? "").split("?");
  const env = {
    GIT_PROJECT_ROOT: dir,
    GIT_HTTP_EXPORT_ALL: "1",
    PATH_INFO: path,
    QUERY_STRING: query,
    REQUEST_METHOD: request.method,
    CONTENT_TYPE: request.headers["content-type"],
  };
  const { stdout } = await execa("git", ["http-backend"], {
    env,
    input: await buffer(request),
    encoding: "buffer",
    stripFinalNewline: false,
  });
  const answer = Buffer.from(stdout);
  response.setHeader("content-type", /Content-Type: (.*)/.exec(answer.toString("latin1"))?.[1] ?? "");
  response.end(answer.subarray(answer.indexOf("\r\n\r\n") + 4));
}

/** The two calls of GitHub's API by which the CLI gets a release's file. */
function serveRelease({ url = "" }: IncomingMessage, response: ServerResponse) {
  if (url === "/asset") return response.end(readFileSync(join(dir, "release.tgz")));
  const name = `pulumi-resource-released-v1.0.0-${process.platform}-${process.arch.replace("x64", "amd64")}.tar.gz`;
  return response.end(JSON.stringify({ assets: [{ name, url: `https://${host}/asset` }] }));
}

function serve(request: IncomingMessage, response: ServerResponse) {
  requests += 1;
  const [scheme, credential = ""] = (request.headers.authorization ?? "").split(" ");
  if (scheme === "token" && credential === tokens.GITHUB_TOKEN) return serveRelease(request, response);
  if (scheme === "Basic" && atob(credential).endsWith(tokens.GENERIC_VCS_TOKEN)) return serveGit(request, response);
  return response.writeHead(404).end();
}

beforeAll(async () => {
  const run = execa({ cwd: dir });
  await run`openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -days 1 -subj /CN=test -addext subjectAltName=DNS:${host}`;
  const server = createServer(
    { key: readFileSync(join(dir, "key.pem")), cert: readFileSync(join(dir, "cert.pem")) },
    serve,
  );
  proxy.on("connect", (_request, socket) => {
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    server.emit("connection", socket);
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  const network = {
    HTTPS_PROXY: `http://127.0.0.1:${(proxy.address() as AddressInfo).port}`,
    NO_PROXY: "127.0.0.1",
    SSL_CERT_FILE: join(dir, "cert.pem"),
  };

  writeFileSync(join(dir, "pulumi-resource-released"), launcher, { mode: 0o755 });
  await run`tar -czf release.tgz pulumi-resource-released`;
  const repository = join(dir, "acme", "tools.git");
  mkdirSync(repository, { recursive: true });
  for (const name of ["cloned", `${host}_acme_tools.git`]) {
    writeFileSync(join(repository, `pulumi-resource-${name}`), launcher, { mode: 0o755 });
  }
  const git = (...args: string[]) => run("git", ["-C", repository, ...args]);
  await git("init");
  await git("add", ".");
  await git("-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "-m", "Release");
  await git("tag", "v1.0.0");

  mkdirSync(programs);
  for (const [name, source] of [
    ["cloned", `git://${host}/acme/tools`],
    ["released", `github://${host}/acme/tools`],
  ]) {
    writeFileSync(
      join(programs, `${name}.ts`),
      `import { CustomResource } from "@pulumi/pulumi";
       export default {
         name: "${name}",
         plugins: [{ name: "${name}", version: "1.0.0", server: "${source}" }],
         run({ inputs }) {
           new CustomResource("${name}:index:Thing", "a", inputs, { version: "1.0.0", pluginDownloadURL: "${source}" });
           return { seesToken: "GITHUB_TOKEN" in process.env };
         },
       };`,
    );
  }
  yard = await startYard({ programs: [programs], env: { ...tokens, ...network } });
});
afterAll(async () => {
  await yard?.stop();
  proxy.close();
  rmSync(dir, { recursive: true });
});

test.each(["cloned", "released"])("a %s provider is fetched once, with a token that no run sees", async (program) => {
  const stack = `plugins/${program}`;
  const first = await yard.deploy(stack, { operation: "up", program, inputs: { cloud: yard.cloud.dir } });
  expect(first).toMatchObject({ error: null, outputs: { seesToken: false } });
  expect(await yard.client.logs(first.id)).toContain("installed the plugins");

  const afterInstall = requests;
  for (const operation of ["up", "destroy"] as const) {
    const { id, error } = await yard.deploy(stack, { operation });
    expect(error).toBeNull();
    expect(await yard.client.logs(id)).not.toContain("installed the plugins");
  }
  expect(requests).toBe(afterInstall);
  expect(yard.cloud.things(stack)).toEqual([]);
});
