// A private npm registry on loopback, with the one package `greeting`.
import Fastify from "fastify";
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { create } from "tar";
import { writeFiles } from "./git.js";

/** Installing `greeting` adds the installer's environment to `installLog`, as a line of JSON. */
export async function startNpmRegistry(dir: string, token: string) {
  const logs = join(dir, "logs");
  const installLog = join(logs, "installs.jsonl");
  writeFiles(dir, { "logs/installs.jsonl": "" });
  const versions: Record<string, object> = {};
  const server = Fastify();
  server.addHook("onRequest", async ({ headers }, reply) => {
    if (headers.authorization !== `Bearer ${token}`) await reply.code(401).send({});
  });
  server.get("/greeting/-/:name", ({ params }) => readFileSync(join(dir, params["name"])));
  server.get("/greeting", () => ({
    name: "greeting",
    "dist-tags": { latest: Object.keys(versions).at(-1) },
    versions,
  }));
  const url = await server.listen({ host: "127.0.0.1", port: 0 });

  async function publish(version: string) {
    const manifest = { name: "greeting", version, scripts: { postinstall: "node note.js" } };
    writeFiles(join(dir, version), {
      "package/package.json": JSON.stringify(manifest),
      "package/index.js": `exports.text = "hello ${version}";`,
      "package/note.js": `require("fs").appendFileSync("${installLog}", JSON.stringify(process.env) + "\\n");`,
    });
    await create({ gzip: true, cwd: join(dir, version), file: join(dir, `greeting-${version}.tgz`) }, ["package"]);
    const shasum = createHash("sha1")
      .update(readFileSync(join(dir, `greeting-${version}.tgz`)))
      .digest("hex");
    const dist = { tarball: `${url}/greeting/-/greeting-${version}.tgz`, shasum };
    versions[version] = { ...manifest, dist, hasInstallScript: true };
  }

  const installs = () =>
    readFileSync(installLog, "utf8")
      .split("\n")
      .filter(Boolean)
      .map((line) => JSON.parse(line));
  return { url, logs, publish, installs, stop: () => server.close() };
}
