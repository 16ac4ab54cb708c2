// What all the files of a run share: a folder for their temporary files, and a Temporal server.
import { chmodSync, mkdtempSync, readFileSync, realpathSync, statfsSync } from "node:fs";
import { freemem, tmpdir } from "node:os";
import { join } from "node:path";
import { output } from "./process.js";
import { startOwnTemporal } from "./temporal.js";

/** The installs write 200,000 files, and every commit of a store waits for `fsync`. Both cost far less in memory. */
function hasRoomInMemory() {
  const mount = /^\S+ \/dev\/shm tmpfs (\S+)/m.exec(readFileSync("/proc/mounts", "utf8"));
  if (!mount || mount[1].includes("noexec")) return false;
  const { bavail, bsize } = statfsSync("/dev/shm");
  return Math.min(bavail * bsize, freemem()) > 12 * 1024 ** 3;
}

export default async function setup() {
  const parent = process.env.TMPDIR ?? (hasRoomInMemory() ? "/dev/shm" : tmpdir());
  const dir = realpathSync(mkdtempSync(join(parent, "tests-")));
  // PostgreSQL runs as another user.
  chmodSync(dir, 0o1777);
  const temporal = await startOwnTemporal(mkdtempSync(join(dir, "temporal-")));
  process.env.TMPDIR = dir;
  process.env.TEST_TEMPORAL_ADDRESS = temporal.address;
  process.env.TEST_TEMPORAL_UI = temporal.uiUrl;
  return async () => {
    await temporal.stop();
    // Node is slow to remove many files.
    await output("rm", ["-rf", dir]);
  };
}
