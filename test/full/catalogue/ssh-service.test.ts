// ssh-bootstrap through the real service, against OpenSSH. Each script writes its name to a file on the host.
import { mkdtemp, readFile, rm, stat, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { changed, startService, type Service } from "./support/service.js";
import { generateKey, startSshd, type Sshd } from "./support/sshd.js";

let service: Service, first: Sshd, second: Sshd, folder: string, secrets: { privateKey: string; passphrase: string };

beforeAll(async () => {
  folder = await mkdtemp(join(tmpdir(), "stackyard-login-"));
  const { privateKey, publicKey } = await generateKey(join(folder, "key"), "ed25519", "open sesame");
  secrets = { privateKey, passphrase: "open sesame" };
  [first, second] = [await startSshd([publicKey]), await startSshd([publicKey])];
  service = await startService();
});

afterAll(async () => {
  await Promise.all([service?.stop(), first?.stop(), second?.stop()]);
  await rm(folder, { recursive: true, force: true });
});

const program = "ssh-bootstrap";
const counted = (name: string, more = "") => ({ name, run: `echo ${name} >>"$HOME/runs"\n${more}` });

/** The scripts that have run on a host since the last call. */
async function runsOn({ home }: Sshd) {
  const text = await readFile(join(home, "runs"), "utf8").catch(() => "");
  await rm(join(home, "runs"), { force: true });
  return text.split("\n").filter(Boolean);
}

test("a second up reruns nothing; a changed file, script or host does", async () => {
  const steps = (content: string, check = 'cat "$HOME/app.conf"') => [
    counted("install"),
    { name: "config", copy: { to: "app.conf", content } },
    counted("restart"),
    counted("check", check),
  ];
  const up = (request = {}) => service.deploy("hosts/web", request);
  const made = await up({ program, secrets, inputs: { ...first.endpoint, steps: steps("one") } });
  expect(await runsOn(first)).toEqual(["install", "restart", "check"]);
  expect(made.outputs).toEqual({ stdout: { install: "", restart: "", check: "one" } });

  const logins = first.log();
  expect(changed(await up({ refresh: true }))).toEqual([]);
  expect([await runsOn(first), first.log()]).toEqual([[], logins]);

  expect((await up({ set: { steps: steps("two") } })).outputs).toMatchObject({ stdout: { check: "two" } });
  expect(await runsOn(first)).toEqual(["restart", "check"]);
  await up({ set: { steps: steps("two", "true") } });
  expect(await runsOn(first)).toEqual(["check"]);

  await up({ set: { ...second.endpoint, hostKey: second.ecdsaHostKey, bastion: first.endpoint } });
  expect([await runsOn(first), await runsOn(second)]).toEqual([[], ["install", "restart", "check"]]);
  expect(await readFile(join(second.home, "app.conf"), "utf8")).toBe("two");
});

test("a host that shows another key gets nothing", async () => {
  const inputs = { ...first.endpoint, hostKey: second.endpoint.hostKey, steps: [counted("install")] };
  const { status, error } = await service.yard.deploy("hosts/wrong", {
    operation: "up",
    refresh: false,
    program,
    secrets,
    inputs,
  });
  expect([status, JSON.stringify(error)]).toEqual(["failed", expect.stringContaining("host key mismatch")]);
  expect(await runsOn(first)).toEqual([]);
});

test("a failed step stops the rest, and the next up goes on from it", async () => {
  const flaky = { ...counted("flaky", 'cat "$HOME/fixed" | cat'), shell: "bash" };
  const inputs = { ...first.endpoint, steps: [counted("before"), flaky, counted("after")] };
  const { status, error } = await service.yard.deploy("hosts/flaky", {
    operation: "up",
    refresh: false,
    program,
    secrets,
    inputs,
  });
  expect([status, JSON.stringify(error)]).toEqual(["failed", expect.stringContaining("No such file")]);
  expect(await runsOn(first)).toEqual(["before", "flaky"]);
  await writeFile(join(first.home, "fixed"), "");
  await service.deploy("hosts/flaky");
  expect(await runsOn(first)).toEqual(["flaky", "after"]);
});

test("secrets reach the host, and are in the clear nowhere else", async () => {
  // Like sudo, it passes no variable on.
  await writeFile(
    join(first.home, "bin/sudo"),
    '#!/bin/sh\nshift\nexec env -i HOME="$HOME" PATH="$PATH" AS=root "$@"',
    { mode: 0o755 },
  );
  const steps = [
    { name: "file", copy: { to: "token", secretContent: "file-secret-1" } },
    { name: "join", sudo: true, secretEnv: { TOKEN: "variable-secret-2" }, run: 'echo "$AS $TOKEN" | tr a-z A-Z' },
    { name: "plain", run: "echo visible; echo logged-$((6 * 7)) >&2" },
  ];
  const { id, outputs } = await service.deploy("hosts/secret", {
    program,
    secrets,
    inputs: { ...first.endpoint, steps },
  });
  expect(outputs).toEqual({ stdout: { join: "[secret]", plain: "visible" } });
  const revealed = await service.yard.client.outputs("hosts/secret", { showSecrets: true });
  expect(revealed).toMatchObject({ stdout: { join: "ROOT VARIABLE-SECRET-2" } });
  expect(await readFile(join(first.home, "token"), "utf8")).toBe("file-secret-1");
  expect((await stat(join(first.home, "token"))).mode & 0o777).toBe(0o600);
  expect(changed(await service.deploy("hosts/secret", { refresh: true }))).toEqual([]);

  const records = (await service.records()) + JSON.stringify(await service.yard.client.stack("hosts/secret"));
  expect(records).toContain("echo visible");
  expect(await service.yard.client.logs(id)).toContain("logged-42");
  const hidden = [
    "file-secret-1",
    "variable-secret-2",
    "VARIABLE-SECRET-2",
    "open sesame",
    secrets.privateKey.split("\n")[2]!,
  ];
  expect(hidden.filter((secret) => records.includes(secret))).toEqual([]);
});
