import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { expect, test } from "vitest";
import { openForge } from "../../programs/forges/index.js";
import { newPace } from "../../programs/forges/pace.js";

function collectGarbage() {
  setFlagsFromString("--expose-gc");
  runInNewContext("gc()");
  setFlagsFromString("--no-expose-gc");
}

test("a call to a forge that never answers times out, even after a garbage collection", async ({ onTestFinished }) => {
  const server = createServer(collectGarbage).listen(0, "127.0.0.1");
  onTestFinished(() => server.close().closeAllConnections());
  await once(server, "listening");
  const api = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const access = { token: async () => "token", pace: newPace(), signal: new AbortController().signal };

  const forge = openForge({ forge: "gitea", api, repository: "shop/stacks" }, access);
  await expect(forge.read(1)).rejects.toThrow("pulls/1 failed: The operation was aborted due to timeout");
});
