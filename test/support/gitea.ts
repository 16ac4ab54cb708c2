// A real Gitea on loopback, over HTTPS with a certificate of its own.
import { chownSync, copyFileSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { request } from "node:https";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { freePort, output, startServer } from "./process.js";
import { tool } from "./tools.js";
import { tempDir } from "./yard.js";

const nobody = 65534;

export type Gitea = Awaited<ReturnType<typeof startGitea>>;

export async function startGitea() {
  const dir = tempDir();
  const port = await freePort();
  const url = `https://127.0.0.1:${port}`;
  const certificate = join(dir, "cert.pem");
  const subject = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"];
  const keyFiles = ["-keyout", "key.pem", "-out", "cert.pem"];
  await output("openssl", ["req", "-x509", "-newkey", "rsa:2048", "-nodes", ...keyFiles, ...subject], { cwd: dir });
  writeFileSync(
    join(dir, "app.ini"),
    `[server]
PROTOCOL = https
HTTP_ADDR = 127.0.0.1
HTTP_PORT = ${port}
ROOT_URL = ${url}/
CERT_FILE = ${certificate}
KEY_FILE = ${dir}/key.pem
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
[webhook]
ALLOWED_HOST_LIST = loopback
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Warn
`,
  );
  // Gitea refuses to run as root, and another user may not reach root's cache.
  const gitea = join(dir, "gitea");
  copyFileSync(await tool("gitea"), gitea);
  const asRoot = process.getuid?.() === 0;
  if (asRoot) for (const name of [".", ...readdirSync(dir)]) chownSync(join(dir, name), nobody, nobody);
  const options = { cwd: dir, env: { PATH: process.env.PATH, HOME: dir }, ...(asRoot && { uid: nobody, gid: nobody }) };
  const place = ["--work-path", dir, "--config", join(dir, "app.ini")];

  function call(token: string, route: string, body?: object) {
    const [method, path] = route.split(" ");
    const headers = { authorization: `token ${token}`, "content-type": "application/json" };
    return new Promise<string>((resolve, reject) => {
      const sent = request(`${url}/api/v1${path}`, { method, headers, ca: readFileSync(certificate) }, (response) => {
        const settle = response.statusCode < 300 ? resolve : (said: string) => reject(new Error(`${route}: ${said}`));
        text(response).then(settle, reject);
      });
      sent.on("error", reject).end(body && JSON.stringify(body));
    }).then((answer) => answer && JSON.parse(answer));
  }

  await output(gitea, ["migrate", ...place], options);
  const server = startServer(gitea, ["web", ...place], options);
  await server.ready(() => call("", "GET /version"));
  return {
    url,
    certificate,
    /** Makes an account, and gives its token and a way to call the API with that. */
    async addUser(name: string) {
      const account = ["--username", name, "--email", `${name}@example.com`, "--random-password"];
      const more = ["--must-change-password=false", "--access-token", "--access-token-scopes", "all"];
      const said = await output(gitea, ["admin", "user", "create", ...account, ...more, ...place], options);
      const [token] = /\b[\da-f]{40}\b/.exec(said);
      return { token, call: (route: string, body?: object) => call(token, route, body) };
    },
    async stop() {
      await server.stop();
      rmSync(dir, { recursive: true, force: true });
    },
  };
}
