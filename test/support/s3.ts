import { randomBytes } from "node:crypto";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { freePort, startServer } from "./process.js";
import { tool } from "./tools.js";

export interface S3 {
  /** For PULUMI_BACKEND_URL. */
  backendUrl: string;
  /** The credentials, which the server checks. */
  env: Record<string, string>;
  stop(): Promise<void>;
}

const bucket = "state";
const parts = ["master", "volume", "filer", "s3"];

/** A real S3 server (SeaweedFS) on loopback, with one empty bucket. It takes 15 s to warm up, so share one. */
export async function startS3(): Promise<S3> {
  const weed = await tool("weed");
  const directory = await mkdtemp(join(tmpdir(), "stackyard-s3-"));
  const [accessKey, secretKey] = [randomBytes(8).toString("hex"), randomBytes(16).toString("hex")];
  const identity = {
    name: "test",
    credentials: [{ accessKey, secretKey }],
    actions: ["Admin", "Read", "Write", "List"],
  };
  await writeFile(join(directory, "s3.json"), JSON.stringify({ identities: [identity] }));

  const ports: Record<string, number> = {};
  for (const part of parts) {
    ports[`${part}.port`] = await freePort();
    ports[`${part}.port.grpc`] = await freePort();
  }
  const flags = {
    ...ports,
    ip: "127.0.0.1",
    "ip.bind": "127.0.0.1",
    dir: directory,
    "master.telemetry": false,
    "master.peers": "none",
    "master.volumeSizeLimitMB": 256,
    "volume.max": 32,
    "volume.minFreeSpace": "50MiB",
    "filer.localSocket": "filer.sock",
    s3: true,
    "s3.config": "s3.json",
    "s3.localSocket": "s3.sock",
    "s3.port.iceberg": 0,
  };
  const args = ["server", ...Object.entries(flags).map(([flag, value]) => `-${flag}=${value}`)];
  // The server would take AWS_* variables in this process's environment as one more account.
  const server = startServer(weed, args, { cwd: directory, env: { HOME: directory, TMPDIR: directory } });
  async function stop() {
    await server.stop();
    await rm(directory, { recursive: true, force: true });
    // No flag moves these sockets out of /tmp.
    for (const part of parts)
      await rm(`/tmp/seaweedfs-${part}-grpc-${ports[`${part}.port.grpc`]}.sock`, { force: true });
  }

  const endpoint = `http://127.0.0.1:${ports["s3.port"]}`;
  try {
    // A bucket is a folder of the filer, whose own interface needs no signed request.
    const folder = `http://127.0.0.1:${ports["filer.port"]}/buckets/${bucket}/`;
    await server.ready(async () => [201, 409].includes((await fetch(folder, { method: "POST" })).status));
    const assign = `http://127.0.0.1:${ports["master.port"]}/dir/assign?collection=${bucket}`;
    await server.ready(async () => (await (await fetch(assign)).text()).includes('"fid"'));
    await server.ready(async () => (await fetch(`${endpoint}/${bucket}`)).status === 403);
  } catch (error) {
    await stop();
    throw error;
  }

  return {
    backendUrl: `s3://${bucket}?endpoint=${endpoint}&s3ForcePathStyle=true&region=us-east-1`,
    env: {
      AWS_ACCESS_KEY_ID: accessKey,
      AWS_SECRET_ACCESS_KEY: secretKey,
      AWS_REGION: "us-east-1",
      AWS_EC2_METADATA_DISABLED: "true",
    },
    stop,
  };
}
