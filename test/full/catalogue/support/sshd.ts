import { mkdir, mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir, userInfo } from "node:os";
import { join } from "node:path";
import { freePort, output, startServer } from "../../../support/process.js";
import { tool } from "../../../support/tools.js";

export async function generateKey(path: string, type = "ed25519", passphrase = "") {
  // With the usual 16 rounds, opening a key that has a passphrase would cost more than the connection that it is for.
  await output(await tool("ssh-keygen"), ["-q", "-a", "1", "-t", type, "-N", passphrase, "-f", path]);
  return { privateKey: await readFile(path, "utf8"), publicKey: await readFile(`${path}.pub`, "utf8") };
}

export type Sshd = Awaited<ReturnType<typeof startSshd>>;

/** OpenSSH on loopback, with its default AcceptEnv (none) and a home directory of its own. */
export async function startSshd(authorized: string[]) {
  const home = await mkdtemp(join(tmpdir(), "stackyard-sshd-"));
  const keys = {
    ed25519: await generateKey(join(home, "ed25519")),
    ecdsa: await generateKey(join(home, "ecdsa"), "ecdsa"),
  };
  const port = await freePort();
  await mkdir(join(home, "bin"));
  await writeFile(join(home, "authorized_keys"), authorized.join(""));
  const config = [
    `ListenAddress 127.0.0.1:${port}`,
    `HostKey ${home}/ed25519`,
    `HostKey ${home}/ecdsa`,
    `AuthorizedKeysFile ${home}/authorized_keys`,
    `SetEnv HOME=${home} PATH=${home}/bin:/usr/bin:/bin`,
    ...["PidFile none", "StrictModes no", "UsePAM no", "PasswordAuthentication no", "PermitUserRC no"],
  ];
  await writeFile(join(home, "sshd_config"), config.join("\n"));
  // As root, sshd wants the directory that its service would have made.
  if (process.getuid?.() === 0) await mkdir("/run/sshd", { recursive: true });
  const server = startServer(await tool("sshd"), ["-D", "-e", "-f", join(home, "sshd_config")]);
  await server.ready(async () => server.log().includes("Server listening"));
  return {
    home,
    endpoint: { host: "127.0.0.1", port, user: userInfo().username, hostKey: keys.ed25519.publicKey },
    ecdsaHostKey: keys.ecdsa.publicKey,
    log: server.log,
    async stop() {
      await server.stop();
      await rm(home, { recursive: true, force: true });
    },
  };
}
