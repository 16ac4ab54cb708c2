// Stands in for the command provider, v1.2.1: local.Command and remote.Command, the latter over real SSH.
// As there: any changed input runs `update`, or else `create`, again; changed `triggers` replace; only `delete` undoes;
// a host key is a line of authorized_keys and fixes the algorithm; with none, any host is accepted; and an input that
// only became secret, or ceased to be, has changed.
import { Buffer } from "node:buffer";
import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import process from "node:process";
import { isDeepStrictEqual } from "node:util";
import { logToEngine } from "./grpc.mjs";
import { plain, serveStandIn } from "./stand-in.mjs";

async function dial(endpoint) {
  // The library is slow to load, and most runs need no connection.
  const { default: ssh2 } = await import("ssh2");
  const { host, port = 22, user = "root", hostKey, proxy } = endpoint;
  const jump = proxy && (await dial(proxy));
  const sock =
    jump &&
    (await new Promise((resolve, reject) =>
      jump.forwardOut("127.0.0.1", 0, host, port, (error, stream) => (error ? reject(error) : resolve(stream))),
    ));
  const [type, key = ""] = hostKey?.trim().split(/\s+/) ?? [];
  const client = new ssh2.Client().on("close", () => jump?.end());
  client.connect({
    ...{ host, port, sock, username: user, privateKey: endpoint.privateKey, passphrase: endpoint.privateKeyPassword },
    algorithms: type ? { serverHostKey: [type] } : undefined,
    hostVerifier: (shown) => hostKey === undefined || shown.equals(Buffer.from(key, "base64")),
  });
  await once(client, "ready").catch((error) => {
    throw new Error(`ssh: handshake failed: ${error.message.replace(/Host denied.*/, "ssh: host key mismatch")}`);
  });
  return client;
}

async function start(command, { connection, environment, stdin }) {
  if (!connection) {
    const child = spawn("/bin/sh", ["-c", command], { env: { ...process.env, ...environment } });
    child.stdin.on("error", () => {}).end(stdin);
    return { stdout: child.stdout, stderr: child.stderr, exit: once(child, "close") };
  }
  const client = await dial(connection);
  return new Promise((resolve, reject) =>
    client.exec(command, { env: environment }, (error, channel) => {
      if (error) return reject(error);
      channel.end(stdin ?? "");
      resolve({ stdout: channel, stderr: channel.stderr, exit: once(channel, "close"), close: () => client.end() });
    }),
  );
}

async function run(props, choose) {
  const inputs = plain(props);
  const command = choose(inputs);
  if (command === undefined) return { ...props, stdout: "", stderr: "" };
  const running = await start(command, inputs);
  const printed = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"]) {
    running[name].setEncoding("utf8").on("data", (chunk) => (printed[name] += chunk));
  }
  const [status] = await running.exit;
  running.close?.();
  for (const name of ["stdout", "stderr"]) {
    const logged = [name, "stdoutAndStderr", undefined].includes(inputs.logging);
    if (logged && printed[name]) await logToEngine(printed[name]);
  }
  const { stdout, stderr } = printed;
  if (status !== 0) throw new Error(`exit status ${status}: running ${JSON.stringify(command)}:\n${stdout}${stderr}`);
  return { ...props, stdout: stdout.replace(/\n$/, ""), stderr: stderr.replace(/\n$/, "") };
}

serveStandIn({
  version: "1.2.1",
  check(urn) {
    if (!/command:(local|remote):Command::/.test(urn)) throw new Error(`No stand-in for ${urn}`);
  },
  diff({ stdout, stderr, ...olds }, news) {
    const changed = Object.keys({ ...olds, ...news }).filter((key) => !isDeepStrictEqual(olds[key], news[key]));
    return { changes: changed.length > 0, replaces: changed.filter((key) => key === "triggers") };
  },
  create: async (_urn, news) => ({ id: randomBytes(4).toString("hex"), outs: await run(news, (it) => it.create) }),
  update: (_olds, news) => run(news, (it) => it.update ?? it.create),
  delete: (olds) => run(olds, (it) => it.delete),
});
