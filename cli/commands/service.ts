import { once } from "node:events";
import { closeServices, openServices, openStoreOf } from "../../client/services.js";
import { StackyardError } from "../../model/errors.js";
import type { Settings } from "../../model/settings.js";
import { rotateKey as reseal } from "../../store/rotate.js";
import { hasDevData, withDevDefaults } from "../dev/defaults.js";
import { loadSettings, type SettingFlags } from "../settings.js";
import { onShutdown } from "../shutdown.js";
import { ensureTool } from "../tools/index.js";
import { say } from "../view/text.js";

export async function serve(flags: SettingFlags): Promise<void> {
  const [{ startServer }, settings] = await Promise.all([import("../../client/http/server.js"), loadSettings(flags)]);
  const services = await openServices(settings);
  try {
    const server = await startServer(services);
    await once(
      onShutdown(() => services.log.info("stopping")),
      "abort",
    );
    await server.stop();
  } finally {
    await closeServices(services);
  }
}

export async function worker(flags: SettingFlags): Promise<void> {
  const [{ runWorker }, settings] = await Promise.all([import("../../worker/worker.js"), loadSettings(flags)]);
  requirePassphrase(settings);
  const services = await openServices(settings);
  const say = (line: string): void => services.log.info(line);
  try {
    await runWorker(services, await ensureTool("pulumi", settings.pulumi, say), onShutdown(say));
  } finally {
    await closeServices(services);
  }
}

export function requirePassphrase({ env, secretsProvider = "passphrase", backendUrl = "https:" }: Settings): void {
  if (secretsProvider !== "passphrase" || /^https?:/.test(backendUrl)) return;
  if (env.PULUMI_CONFIG_PASSPHRASE !== undefined || env.PULUMI_CONFIG_PASSPHRASE_FILE) return;
  const advice = "Give every worker the same one, or set STACKYARD_SECRETS_PROVIDER to a key service.";
  throw new StackyardError(
    "passphrase",
    `PULUMI_CONFIG_PASSPHRASE is not set, and Pulumi encrypts secrets in state with it. ${advice}`,
  );
}

/** The settings of `dev` where only `dev` has run, so that `doctor` and `rotate-key` find its store. */
export async function loadEitherSettings(flags: SettingFlags): Promise<{ settings: Settings; dev: boolean }> {
  const settings = await loadSettings(flags);
  const dev = hasDevData(settings);
  return { settings: dev ? withDevDefaults(settings) : settings, dev };
}

export async function rotateKey(flags: SettingFlags): Promise<void> {
  const store = await openStoreOf((await loadEitherSettings(flags)).settings);
  try {
    const count = await reseal(store);
    say(
      `Encrypted ${count} values again. The store now needs only the key ${store.keys.currentId}; backups keep needing theirs.`,
    );
  } finally {
    await store.db.destroy();
  }
}
