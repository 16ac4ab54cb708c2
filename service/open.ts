import type { Logger } from "pino";
import { StackyardError } from "../model/errors.js";
import type { Settings } from "../model/settings.js";
import { Registry } from "../programs/registry/index.js";
import { inspectorSandbox, openSandbox } from "../programs/sandbox/open.js";
import { Library } from "../programs/versions/library.js";
import { Keyring } from "../store/keyring.js";
import { openStore, type Store } from "../store/store.js";
import { Watcher } from "../store/watcher.js";
import { fillInReaders } from "./references.js";
import type { Service, Workflows } from "./service.js";

export function databaseUrlOf({ databaseUrl }: Settings): string {
  if (databaseUrl) return databaseUrl;
  const advice = "Give a postgres:// URL, or the path of a SQLite file if everything runs on this machine.";
  throw new StackyardError("invalid_settings", `STACKYARD_DATABASE_URL is not set. ${advice}`);
}

export function keyringOf({ env }: Settings): Keyring {
  const others = env.STACKYARD_OTHER_ENCRYPTION_KEYS?.split(/[\s,]+/).filter(Boolean);
  return new Keyring(env.STACKYARD_ENCRYPTION_KEY, others);
}

export function openStoreOf(settings: Settings): Promise<Store> {
  return openStore(databaseUrlOf(settings), keyringOf(settings));
}

/** Opens the store and reads the programs. A program that cannot be loaded is logged, and stops nothing. */
export async function openService(settings: Settings, workflows: Workflows, log: Logger): Promise<Service> {
  const sandbox = await openSandbox(settings);
  const store = await openStoreOf(settings);
  const registry = new Registry(settings.programs, inspectorSandbox(sandbox, settings));
  const library = new Library(store, settings, registry, sandbox);
  const service = { settings, store, watcher: new Watcher(store.db), registry, library, workflows, log };
  try {
    await fillInReaders(store.db);
    for (const { name, error } of await registry.list()) {
      if (error) log.warn({ program: name }, error);
    }
    return service;
  } catch (error) {
    await closeService(service);
    throw error;
  }
}

export async function closeService({ store, registry, library, workflows }: Service): Promise<void> {
  await library.close();
  await Promise.allSettled([registry.close(), workflows.close()]);
  await store.db.destroy();
}
