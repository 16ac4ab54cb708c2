import { join, resolve } from "node:path";
import { makePrivateRoot } from "../engine/workspace/stack-folder.js";
import { hasCode } from "../programs/files/listing.js";
import { storeIdOf } from "../service/ids.js";
import type { Service } from "../service/service.js";

/** Every host has this folder. Unlike `/tmp`, it is on a disk and survives a restart. */
const DEFAULT_RUNS_DIR = "/var/tmp";

/**
 * The folder that holds each stack's working folder. It is named after the store, so all workers of a service use the
 * same path, and two services on one machine do not collide.
 */
export async function chooseRunsRoot({ settings, store, log }: Service): Promise<string> {
  const { runsDir, baseDir, dataDir } = settings;
  const name = `stackyard-${await storeIdOf(store)}`;
  const root = resolve(baseDir, runsDir ?? DEFAULT_RUNS_DIR, name);
  try {
    makePrivateRoot(root);
    return root;
  } catch (error) {
    // A container may be able to write only to its data directory.
    if (runsDir !== undefined || !hasCode(error, "EROFS", "EACCES", "EPERM")) throw error;
    log.warn(`${DEFAULT_RUNS_DIR} is not writable, so runs use ${dataDir}. Give every worker that same path.`);
    return join(dataDir, name);
  }
}
