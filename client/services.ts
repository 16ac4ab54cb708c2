import { readFile } from "node:fs/promises";
import { resolve } from "node:path";
import { pino, type Logger } from "pino";
import { messageOf, StackyardError } from "../model/errors.js";
import type { ValueSource } from "../model/profiles.js";
import type { Settings } from "../model/settings.js";
import { Registry } from "../programs/registry/index.js";
import { Keyring } from "../store/keyring.js";
import { openStore, type Store } from "../store/store.js";
import { Temporal } from "./temporal.js";

/** What the API and the worker both stand on. */
export interface Services {
  settings: Settings;
  store: Store;
  registry: Registry;
  temporal: Temporal;
  log: Logger;
}

export function databaseUrlOf({ databaseUrl }: Settings): string {
  if (databaseUrl) return databaseUrl;
  const advice = "Give a postgres:// URL, or the path of a SQLite file if everything runs on this machine.";
  throw new StackyardError("invalid_settings", `STACKYARD_DATABASE_URL is not set. ${advice}`);
}

export function openStoreOf(settings: Settings): Promise<Store> {
  const { STACKYARD_ENCRYPTION_KEY: key, STACKYARD_OTHER_ENCRYPTION_KEYS: others = "" } = settings.env;
  return openStore(databaseUrlOf(settings), new Keyring(key, others.split(/[\s,]+/).filter(Boolean)));
}

export async function openServices(
  settings: Settings,
  log: Logger = pino({ level: settings.logLevel }),
): Promise<Services> {
  const temporal = new Temporal(settings, log);
  const store = await openStoreOf(settings);
  const services = { settings, store, temporal, log, registry: new Registry(settings.programs) };
  try {
    for (const { name, error } of await services.registry.list()) if (error) log.warn({ program: name }, error);
    return services;
  } catch (error) {
    await closeServices(services);
    throw error;
  }
}

export async function closeServices({ store, registry, temporal }: Services): Promise<void> {
  await Promise.allSettled([registry.close(), temporal.close()]);
  await store.db.destroy();
}

/** A token or a webhook's secret. `what` names the setting in an error. */
export async function readValue(source: ValueSource, what: string, { env, baseDir }: Settings): Promise<string> {
  const read = async (): Promise<string | undefined> =>
    "env" in source ? env[source.env] : readFile(resolve(baseDir, source.file), "utf8");
  const value = await read().catch((error: unknown) => {
    throw new StackyardError("invalid_settings", `${what}: ${messageOf(error)}`);
  });
  if (value?.trim()) return value.trim();
  throw new StackyardError(
    "invalid_settings",
    `${what}: ${"env" in source ? source.env : source.file} is empty or not set.`,
  );
}
