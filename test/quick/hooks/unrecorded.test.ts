// A real runner with a user's command of which the store knows nothing, as a check's is.
import { randomUUID } from "node:crypto";
import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import type { Launcher } from "../../../engine/launcher.js";
import { isRunning, killAllUnder, root } from "../../support/service.js";
import { until } from "../../support/until.js";
import { tempDir } from "../../support/yard.js";

const dir = tempDir();
const env = { PATH: process.env.PATH!, LOGNAME: dir };
let launcher: Launcher;
beforeAll(async () => {
  // The built launcher, since it starts the built runner that lies beside it.
  const built = await import(join(root, "dist", "engine", "launcher.js"));
  launcher = new built.Launcher(
    join(dir, "work"),
    env,
    { databaseUrl: join(dir, "empty.db") },
    false,
    join(dir, "log"),
  );
});
afterAll(async () => {
  await killAllUnder(dir);
  rmSync(dir, { recursive: true, force: true });
});

function run(script: string, more: object = {}, signal?: AbortSignal) {
  const times = { timeoutMs: 300_000, graceMs: 100, interruptMs: 60_000, killMs: 90_000, takeoverMs: 120_000 };
  const layout = { env, files: {}, pluginsDir: join(dir, "plugins") };
  const job = {
    key: randomUUID(),
    step: "check",
    command: ["sh", "-c", script],
    args: [],
    sensitive: ["the-password"],
  };
  return launcher.runUnrecorded({ ...job, ...times, layout, ...more } as never, signal);
}

test("it gives the exit code and the last lines, masked and without a stack trace", async () => {
  const record = await run("seq 100; echo 'Error: bad the-password'; seq -f '    at frame %g' 20; exit 3");
  const lastLines = [92, 93, 94, 95, 96, 97, 98, 99, 100, "Error: bad [secret]"].join("\n");
  expect(record).toMatchObject({ outcome: "failed", command: { exitCode: 3, timedOut: false, lastLines } });
  expect(await run("true")).toMatchObject({ outcome: "succeeded", command: { exitCode: 0, lastLines: "" } });
});

test("a command that crashes has failed, and one that is killed from outside is lost", async () => {
  expect(await run("kill -USR1 $$")).toMatchObject({ outcome: "failed", command: { signal: "SIGUSR1" } });
  expect(await run("kill -KILL $$")).toMatchObject({ outcome: "lost" });
});

test("a command that ignores the request to stop is killed at its time limit", async () => {
  const record = await run("trap '' TERM; sleep 600", { timeoutMs: 200 });
  expect(record).toMatchObject({ outcome: "failed", command: { timedOut: true } });
});

test("an abort ends all its processes", async () => {
  const file = join(dir, "pid");
  const stop = new AbortController();
  const running = run(`sleep 600 & echo $! > ${file}; wait`, {}, stop.signal);
  const pid = await until(() => existsSync(file) && Number(readFileSync(file, "utf8")));
  stop.abort(new Error("no longer wanted"));
  await expect(running).rejects.toThrow("no longer wanted");
  expect(isRunning(pid)).toBe(false);
});
