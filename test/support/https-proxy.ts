import { once } from "node:events";
import { readFileSync, rmSync } from "node:fs";
import { request as forward } from "node:http";
import { createServer } from "node:https";
import type { AddressInfo } from "node:net";
import { makeCertificate } from "./certificate.js";
import { tempDir } from "./yard.js";

/** A reverse proxy on loopback that ends TLS. Like nginx by default, it does not pass the browser's `Host` on. */
export async function startHttpsProxy(upstreamPort: () => number) {
  const dir = tempDir();
  const { cert, key } = await makeCertificate(dir, "proxy", "IP:127.0.0.1");
  const server = createServer({ cert: readFileSync(cert), key: readFileSync(key) }, (request, response) => {
    const { host, ...others } = request.headers;
    const headers = { ...others, "x-forwarded-for": "203.0.113.7", "x-forwarded-proto": "https" };
    const target = { host: "127.0.0.1", port: upstreamPort(), method: request.method, path: request.url, headers };
    const sent = forward(target, (answer) => answer.pipe(response.writeHead(answer.statusCode, answer.headers)));
    request.pipe(sent.on("error", () => response.destroy()));
  });
  rmSync(dir, { recursive: true });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `https://127.0.0.1:${(server.address() as AddressInfo).port}`,
    close() {
      server.closeAllConnections();
      server.close();
    },
  };
}
