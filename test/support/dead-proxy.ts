import { once } from "node:events";
import { createServer, type AddressInfo } from "node:net";

/** An HTTP proxy on loopback that forwards nothing. It notes each request's first line, and hangs up. */
export async function startDeadProxy() {
  const requests: string[] = [];
  const server = createServer((socket) => {
    socket.on("error", () => {});
    socket.once("data", (data) => {
      requests.push(data.toString().split("\r\n")[0]!);
      socket.destroy();
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const env = { HTTPS_PROXY: url, HTTP_PROXY: url, https_proxy: url, http_proxy: url };
  return { env, requests, close: () => server.close() };
}
