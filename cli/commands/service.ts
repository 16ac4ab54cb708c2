// The commands that run the service in production: serve, worker, after-restore and rotate-key.
import { once } from "node:events";
import { StackyardError } from "../../model/errors.js";
import type { Settings } from "../../model/settings.js";
import { isPulumiCloud, STORE_BACKEND } from "../../model/state/backend.js";
import { composeService, composeWorker } from "../../server/compose.js";
import { createDevSecrets, hasDevData, withDevDefaults } from "../../server/dev/defaults.js";
import { loadSettings, type SettingFlags } from "../../server/settings.js";
import { ensureTool } from "../../server/tools/index.js";
import { version } from "../../server/version.js";
import { closeService, openStoreOf } from "../../service/open.js";
import { secureRestoredStore } from "../../service/state/after-restore.js";
import { rotateKey as reencrypt } from "../../store/rotate.js";
import { requireRightPassphrase } from "../../worker/passphrase.js";
import { onShutdown } from "../shutdown.js";
import { countOf, say } from "../view/text.js";

// `serve` and `worker` handle signals only once they can take work. Until then a signal ends the process at once.

export async function serve(flags: SettingFlags): Promise<void> {
  const settings = await loadSettings(flags);
  const { startServer } = await import("../../api/server.js");
  const service = await composeService(settings);
  try {
    const server = await startServer(service, version);
    const stop = onShutdown(() => service.log.info("stopping"));
    await once(stop, "abort");
    await server.stop();
  } finally {
    await closeService(service);
  }
}

export async function worker(flags: SettingFlags): Promise<void> {
  const settings = await loadSettings(flags);
  requirePassphrase(settings);
  const service = await composeService(settings);
  const log = (line: string): void => service.log.info(line);
  try {
    await requireRightPassphrase(service);
    const pulumiPath = await ensureTool("pulumi", settings.pulumi, log);
    await composeWorker(service, { pulumiPath, stop: onShutdown(log) });
  } finally {
    await closeService(service);
  }
}

/** Throws if Pulumi will need a passphrase and there is none. */
export function requirePassphrase({ env, secretsProvider, backendUrl = STORE_BACKEND }: Settings): void {
  // The store and Pulumi Cloud encrypt secrets with keys of their own.
  const hasOwnKeys = backendUrl === STORE_BACKEND || isPulumiCloud(backendUrl);
  const needsOne = secretsProvider === "passphrase" || (secretsProvider === undefined && !hasOwnKeys);
  const hasPassphrase = env.PULUMI_CONFIG_PASSPHRASE !== undefined || Boolean(env.PULUMI_CONFIG_PASSPHRASE_FILE);
  if (!needsOne || hasPassphrase) return;
  throw new StackyardError(
    "passphrase",
    "PULUMI_CONFIG_PASSPHRASE is not set, and Pulumi encrypts secrets in state with it. " +
      "Give every worker the same one, or set STACKYARD_SECRETS_PROVIDER to a key service.",
  );
}

/** If `stackyard dev` has run in the data directory, the command is meant for its store. */
async function settingsOfStore(flags: SettingFlags): Promise<Settings> {
  const settings = await loadSettings(flags);
  if (!hasDevData(settings)) return settings;
  createDevSecrets(settings);
  return withDevDefaults(settings);
}

export async function afterRestore(flags: SettingFlags): Promise<void> {
  const service = await composeService({ ...(await settingsOfStore(flags)), logLevel: "error" });
  try {
    const { stacks, rollouts, deployments } = await secureRestoredStore(service);
    say(
      `Paused all queues and ${countOf(rollouts, "rollout")}, and cancelled ${countOf(deployments, "deployment")}.`,
      `The next update of ${countOf(stacks, "stack")} deletes and replaces nothing without --allow-deletes.`,
      "Start the service, repeat what has been changed since the backup, and run `stackyard resume --all`.",
    );
  } finally {
    await closeService(service);
  }
}

export async function rotateKey(flags: SettingFlags): Promise<void> {
  const store = await openStoreOf(await settingsOfStore(flags));
  try {
    const count = await reencrypt(store);
    const needs = `The store now needs only the key ${store.keys.currentId}; backups keep needing theirs.`;
    say(`Encrypted ${count} values again. ${needs}`);
  } finally {
    await store.db.destroy();
  }
}
