// Stands in for the command provider, v1.2.1: local.Command and remote.Command, the latter over real SSH.
// As there: any changed input runs `update`, or else `create`, again; changed `triggers` replace; only `delete` undoes;
// a host key is a line of authorized_keys and fixes the algorithm; with none, any host is accepted; and an input that
// only became secret, or ceased to be, has changed.
import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import type { Duplex, Readable } from "node:stream";
import { isDeepStrictEqual } from "node:util";
import { log, runtime } from "@pulumi/pulumi";
import { main } from "@pulumi/pulumi/provider/index.js";
import ssh2, { type ServerHostKeyAlgorithm } from "ssh2";

interface Endpoint {
  host: string;
  port?: number;
  user?: string;
  privateKey?: string;
  privateKeyPassword?: string;
  hostKey?: string;
  proxy?: Endpoint;
}

interface Inputs {
  connection?: Endpoint;
  create?: string;
  update?: string;
  delete?: string;
  stdin?: string;
  logging?: string;
  environment?: Record<string, string>;
}

type Props = Record<string, unknown>;
type Running = { stdout: Readable; stderr: Readable; exit: Promise<unknown[]>; close?: () => void };

const signature = "4dabf18193072939515e22adb298388d";

function plain(value: unknown): unknown {
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map(plain);
  if (signature in value) return plain((value as Props).value);
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, plain(item)]));
}

async function dial(endpoint: Endpoint): Promise<ssh2.Client> {
  const { host, port = 22, user = "root", hostKey, proxy } = endpoint;
  const jump = proxy && (await dial(proxy));
  const sock =
    jump &&
    (await new Promise<Duplex>((resolve, reject) =>
      jump.forwardOut("127.0.0.1", 0, host, port, (error, stream) => (error ? reject(error) : resolve(stream))),
    ));
  const [type, key = ""] = hostKey?.trim().split(/\s+/) ?? [];
  const client = new ssh2.Client().on("close", () => jump?.end());
  client.connect({
    ...{ host, port, sock, username: user, privateKey: endpoint.privateKey, passphrase: endpoint.privateKeyPassword },
    algorithms: type ? { serverHostKey: [type as ServerHostKeyAlgorithm] } : undefined,
    hostVerifier: (shown: Buffer) => hostKey === undefined || shown.equals(Buffer.from(key, "base64")),
  });
  await once(client, "ready").catch((error: Error) => {
    throw new Error(`ssh: handshake failed: ${error.message.replace(/Host denied.*/, "ssh: host key mismatch")}`);
  });
  return client;
}

async function start(command: string, { connection, environment, stdin }: Inputs): Promise<Running> {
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

async function run(props: Props, choose: (inputs: Inputs) => string | undefined): Promise<Props> {
  const inputs = plain(props) as Inputs;
  const command = choose(inputs);
  if (command === undefined) return { ...props, stdout: "", stderr: "" };
  const running = await start(command, inputs);
  const printed = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"] as const) {
    running[name].setEncoding("utf8").on("data", (chunk: string) => (printed[name] += chunk));
  }
  const [status] = await running.exit;
  running.close?.();
  for (const name of ["stdout", "stderr"] as const) {
    const logged = [name, "stdoutAndStderr", undefined].includes(inputs.logging);
    if (logged && printed[name]) await log.info(printed[name]);
  }
  const { stdout, stderr } = printed;
  if (status !== 0) throw new Error(`exit status ${status}: running ${JSON.stringify(command)}:\n${stdout}${stderr}`);
  return { ...props, stdout: stdout.replace(/\n$/, ""), stderr: stderr.replace(/\n$/, "") };
}

// Without the engine's address the SDK logs to standard output, which a current CLI does not show.
const engine = process.argv.find((arg) => /^127\.0\.0\.1:\d+$/.test(arg)) ?? "";
runtime.resetOptions("", "", -1, engine, "", false, "");

await main(
  {
    version: "1.2.1",
    async check(urn, _olds, news) {
      if (!/command:(local|remote):Command::/.test(urn)) throw new Error(`No stand-in for ${urn}`);
      return { inputs: news };
    },
    async diff(_id, _urn, { stdout, stderr, ...olds }, news) {
      const changed = Object.keys({ ...olds, ...news }).filter((key) => !isDeepStrictEqual(olds[key], news[key]));
      return { changes: changed.length > 0, replaces: changed.filter((key) => key === "triggers") };
    },
    create: async (_urn, news) => ({ id: randomBytes(4).toString("hex"), outs: await run(news, (it) => it.create) }),
    update: async (_id, _urn, _olds, news) => ({ outs: await run(news, (it) => it.update ?? it.create) }),
    read: async (id, _urn, props) => ({ id, props }),
    delete: async (_id, _urn, olds) => void (await run(olds, (it) => it.delete)),
  },
  process.argv.slice(2),
);
