// npm run test:image -- IMAGE [COMMAND]: runs the image as an API and a worker, on the host's network, against
// PostgreSQL and Temporal on loopback. COMMAND is the container engine, and "docker" by default.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { chmodSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { startPostgres } from "../support/postgres.js";
import { freePort, output } from "../support/process.js";
import { root, Service } from "../support/service.js";
import { until } from "../support/until.js";
import { startYard } from "../support/yard.js";

const [image, engine = "docker"] = process.argv.slice(2);
assert.ok(image, "Name the image.");

const postgres = await startPostgres();
const yard = await startYard({ workers: 0, env: { STACKYARD_DATABASE_URL: await postgres.createDatabase() } });
const containers: string[] = [];
const settingsFile = join(yard.dir, "image.yaml");
// Runs are sandboxed, as by default. They are given only the test provider and its mock cloud.
writeFileSync(settingsFile, JSON.stringify({ engine: { sandbox: { read: ["/app/providers"], write: ["/cloud"] } } }));

function startContainer(args: string[]) {
  const name = `stackyard-test-${randomUUID()}`;
  const passed = Object.entries(yard.env).filter(([key]) =>
    /^(STACKYARD_(URL|TOKEN|ENCRYPTION_KEY|DATABASE_URL)|TEMPORAL_ADDRESS|PULUMI_CONFIG_PASSPHRASE)$/.test(key),
  );
  const flags = [
    ...["--rm", "--name", name, "--network=host", "--cap-drop=ALL", "--security-opt=no-new-privileges"],
    ...passed.map(([key, value]) => `--env=${key}=${value}`),
    "--env=STACKYARD_PROGRAMS=/app/user-programs",
    `--volume=${join(root, "test/fixtures/programs/things.ts")}:/app/user-programs/things.ts:ro`,
    `--volume=${join(root, "test/support/providers")}:/app/providers:ro`,
    `--volume=${join(root, "test/image/pulumi-resource-ledger")}:/usr/local/bin/pulumi-resource-ledger:ro`,
    `--volume=${yard.cloud.dir}:/cloud`,
    `--volume=${settingsFile}:/app/stackyard.yaml:ro`,
  ];
  containers.push(name);
  const service = new Service(["run", ...flags, image, ...args], { cwd: root, env: process.env }, [engine]);
  return { name, service, exec: (...command: string[]) => output(engine, ["exec", name, ...command]) };
}

/** Starts an `up`, and returns while its create waits. The function that it returns lets that go on, and checks the result. */
async function holdCreate(name: string) {
  const stack = `image/${name}`;
  const { id } = await yard.submit(stack, yard.things({ cloud: "/cloud", things: { a: { gate: name } } }));
  await yard.cloud.sees({ stack, event: "start" });
  return async () => {
    yard.cloud.put(name);
    assert.equal((await yard.final(id)).status, "succeeded");
    assert.equal(yard.cloud.ledger({ stack, op: "create", event: "start" }).length, 1);
  };
}

try {
  await yard.api.kill();
  for (const folder of [yard.cloud.dir, join(yard.cloud.dir, "things")]) chmodSync(folder, 0o777);
  const healthPort = await freePort();
  const api = startContainer(["serve", "--port", new URL(yard.env.STACKYARD_URL).port]);
  const worker = startContainer(["worker", "--supervise", "--health-port", `${healthPort}`]);
  await Promise.all([api.service.says("listening"), worker.service.says("worker ready")]);

  assert.equal((await api.exec("id", "-u")).trim(), "1000");
  assert.match(await (await fetch(yard.env.STACKYARD_URL, { headers: { accept: "text/html" } })).text(), /<script/);
  assert.match(await api.exec("stackyard", "programs"), /tenant-service[^]*things/);
  await until(async () => (await fetch(`http://127.0.0.1:${healthPort}/readyz`)).ok);
  await worker.exec("python3", "-m", "venv", "/tmp/venv");
  console.log("The API serves the console and the catalogue, and the worker is ready.");

  const finishFirst = await holdCreate("crash");
  const [{ pid }] = (await yard.client.workers()).items;
  await worker.exec("kill", "-KILL", `${pid}`);
  await worker.service.says("starts again");
  await finishFirst();
  console.log("An update outlives the crash of its worker.");

  const finishSecond = await holdCreate("stop");
  await output(engine, ["kill", "--signal=TERM", worker.name]);
  await until(async () => !(await fetch(`http://127.0.0.1:${healthPort}/readyz`)).ok);
  const finishing = finishSecond();
  assert.equal(await worker.service.exited, 0);
  // The steps after the engine's may be left to the next worker.
  startContainer(["worker"]);
  await finishing;
  console.log("A container that is stopped lets its update finish.");
} finally {
  await Promise.allSettled(containers.map((name) => output(engine, ["rm", "--force", name])));
  await yard.stop();
  await postgres.stop();
}
