// A real Vault, as the secrets provider of the full suite's stacks. With a passphrase, every Pulumi process first
// derives a key, which takes most of its time.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { freePort, startServer } from "./process.js";
import { tool } from "./tools.js";

const token = "test-vault-token";
const key = "stacks";

export async function startVault() {
  const home = mkdtempSync(join(tmpdir(), "stackyard-vault-"));
  const address = `127.0.0.1:${await freePort()}`;
  const args = ["server", "-dev", `-dev-listen-address=${address}`, `-dev-root-token-id=${token}`];
  const server = startServer(await tool("vault"), args, { env: { HOME: home, CHECKPOINT_DISABLE: "1" } });
  const url = `http://${address}`;

  async function post(path: string, body: object) {
    const headers = { "x-vault-token": token };
    return (await fetch(`${url}/v1/${path}`, { method: "POST", headers, body: JSON.stringify(body) })).ok;
  }
  await server.ready(() => post("sys/mounts/transit", { type: "transit" }));
  await server.ready(() => post(`transit/keys/${key}`, {}));

  async function stop() {
    await server.stop();
    rmSync(home, { recursive: true });
  }
  return { url, stop };
}

/** The variables that make new stacks use the Vault at `url`. */
export function vaultVariables(url: string) {
  return { STACKYARD_SECRETS_PROVIDER: `hashivault://${key}`, VAULT_ADDR: url, VAULT_TOKEN: token };
}

/** A stack file's `encryptedkey` for this data key. */
export async function wrapWithVault(url: string, dataKey: Buffer) {
  const body = JSON.stringify({ plaintext: dataKey.toString("base64") });
  const headers = { "x-vault-token": token };
  const answer = await fetch(`${url}/v1/transit/encrypt/${key}`, { method: "POST", headers, body });
  const { data } = (await answer.json()) as { data: { ciphertext: string } };
  return Buffer.from(data.ciphertext).toString("base64");
}
