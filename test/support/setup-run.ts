// Starts the Temporal server that all the files of a run share.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { startOwnTemporal } from "./temporal.js";

export default async function setup() {
  const dir = mkdtempSync(join(tmpdir(), "stackyard-test-"));
  const temporal = await startOwnTemporal(dir);
  process.env.TEST_TEMPORAL_ADDRESS = temporal.address;
  process.env.TEST_TEMPORAL_UI = temporal.uiUrl;
  return async () => {
    await temporal.stop();
    rmSync(dir, { recursive: true });
  };
}
