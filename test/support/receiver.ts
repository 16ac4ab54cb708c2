import { once } from "node:events";
import { createServer, type IncomingHttpHeaders } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";

/** A server on loopback that keeps each JSON request. It stands in for a chat, or a collector of traces. */
export async function startReceiver() {
  const requests: { path?: string; headers: IncomingHttpHeaders; body: object }[] = [];
  const server = createServer(async (request, response) => {
    requests.push({ path: request.url, headers: request.headers, body: (await json(request)) as object });
    response.end("{}");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    at: (path: string) => requests.filter((request) => request.path === path),
    stop() {
      server.close();
      server.closeAllConnections();
    },
  };
}
