// The Job's two commands, as the kubelet would start them, in a real sh against a stand-in proxy.
import { spawn, type ChildProcess } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import app from "../../../catalogue/programs/cloudsql-app.js";
import { commandOf, declare } from "./support/mocks.js";

// It listens once the file "listen" exists, and dies with status 3 once "crash" does.
const proxy = `#!/bin/sh
if [ "$1" = wait ]; then
  until [ -e listening ]; do sleep 0.05; done
  exit 0
fi
trap 'rm -f listening; exit 0' TERM
until [ -e crash ]; do
  if [ -e listen ]; then : >listening; fi
  sleep 0.05
done
exit 3
`;

async function pod(command: string[]) {
  const directory = await mkdtemp(join(tmpdir(), "stackyard-tombstone-"));
  // Each BusyBox applet is the system's program of the same name.
  await writeFile(join(directory, "busybox"), '#!/bin/sh\nexec "$@"\n', { mode: 0o755 });
  await writeFile(join(directory, "cloud-sql-proxy"), proxy, { mode: 0o755 });
  const run = await declare(app, { inputs: { proxy: { sidecar: "tombstone" }, migration: { command } } });
  const [mainContainer, proxyContainer] = run.one("Job").inputs.spec.template.spec.containers;

  const children: ChildProcess[] = [];
  /** As when a container ends: everything in it dies. */
  const killAll = ({ pid }: ChildProcess) => {
    try {
      process.kill(-pid!, "SIGKILL");
    } catch {
      // Nothing was left.
    }
  };
  onTestFinished(async () => {
    children.forEach(killAll);
    await rm(directory, { recursive: true, force: true, maxRetries: 5 });
  });
  const start = (container: object) => {
    const local = (word: string) => word.replace(/^\/tombstone|^(?=\/cloud-sql-proxy$)/, directory);
    const [file, ...args] = commandOf(container).map(local);
    const child = spawn(file!, args, { cwd: directory, detached: true, stdio: "ignore" });
    children.push(child);
    const status = once(child, "exit").then(([code, signal]) => code ?? signal);
    return { status, stop: () => child.kill("SIGTERM"), kill: () => killAll(child) };
  };
  const has = (name: string) => existsSync(join(directory, name));
  return {
    main: () => start(mainContainer),
    proxy: () => start(proxyContainer),
    has,
    read: (name: string) => readFile(join(directory, name), "utf8"),
    touch: (name: string) => writeFile(join(directory, name), ""),
    until: (name: string) => vi.waitUntil(() => has(name), { timeout: 120_000 }),
  };
}

const untilTold = ["sh", "-c", ": >running; until [ -e finish ]; do sleep 0.05; done"];

test("main waits for the proxy, gets its arguments whole, and both end well", async () => {
  const job = await pod(["sh", "-c", '[ -e listening ] && printf %s "$1" >ran', "-", `a b; 'c' "d" * \`e\``]);
  const [main, proxy] = [job.main(), job.proxy()];
  await job.until("started");
  await job.touch("listen");
  expect([await main.status, await proxy.status]).toEqual([0, 0]);
  expect(await job.read("ran")).toBe(`a b; 'c' "d" * \`e\``);
});

test("the proxy waits for a main container that starts late, and the Job fails with main's status", async () => {
  const job = await pod(["sh", "-c", "[ -e listening ] && exit 7"]);
  await job.touch("listen");
  const proxy = job.proxy();
  await job.until("ready");
  expect([await job.main().status, await proxy.status]).toEqual([7, 0]);
});

test("a command that does not exist fails the Job", async () => {
  const job = await pod(["no-such-migrator"]);
  await job.touch("listen");
  expect(await Promise.all([job.main().status, job.proxy().status])).toEqual([127, 0]);
});

test("the proxy ends when main is killed outright", async () => {
  const job = await pod(untilTold);
  await job.touch("listen");
  const [main, proxy] = [job.main(), job.proxy()];
  await job.until("running");
  main.kill();
  expect([await main.status, await proxy.status]).toEqual(["SIGKILL", 0]);
});

test("a proxy that crashes at its start fails both, and nothing is run", async () => {
  const job = await pod(untilTold);
  await job.touch("crash");
  expect(await Promise.all([job.main().status, job.proxy().status])).toEqual([1, 3]);
  expect(job.has("running")).toBe(false);
});

test("a proxy that crashes later fails the Job, even if main takes no notice", async () => {
  const job = await pod(untilTold);
  await job.touch("listen");
  const [main, proxy] = [job.main(), job.proxy()];
  await job.until("running");
  await job.touch("crash");
  expect(await proxy.status).toBe(3);
  await job.touch("finish");
  expect(await main.status).toBe(0);
});

test("SIGTERM reaches the command, whose own status is the result", async () => {
  const job = await pod(["sh", "-c", "trap 'sleep 0.2; exit 9' TERM; : >running; while :; do sleep 0.05; done"]);
  await job.touch("listen");
  const [main, proxy] = [job.main(), job.proxy()];
  await job.until("running");
  main.stop();
  expect([await main.status, await proxy.status]).toEqual([9, 0]);
});
