import { randomBytes } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Settings } from "../../model/settings.js";

/** Whether `stackyard dev` has run on this data directory. */
export const hasDevData = ({ dataDir }: Settings): boolean => existsSync(join(dataDir, "temporal.db"));

/** Fills in what `serve` and `worker` must be told, from files in the data directory that are made on first use. */
export function withDevDefaults(settings: Settings): Settings {
  const { dataDir } = settings;
  mkdirSync(dataDir, { recursive: true, mode: 0o700 });
  const kept = (name: string, make: () => string): string => {
    const file = join(dataDir, name);
    if (!existsSync(file)) writeFileSync(file, make(), { mode: 0o600 });
    return readFileSync(file, "utf8").trim();
  };
  const secret = (variable: string, name: string): Record<string, string> => ({
    [variable]: settings.env[variable] ?? kept(name, () => randomBytes(32).toString("base64url")),
  });
  kept(".gitignore", () => "*\n");
  // Its Temporal server is its own, and has no TLS.
  const env = Object.fromEntries(Object.entries(settings.env).filter(([name]) => !name.startsWith("TEMPORAL_")));
  if (!env.STACKYARD_TOKEN) delete env.STACKYARD_TOKEN;
  settings = { ...settings, env };
  return {
    ...settings,
    host: "127.0.0.1",
    databaseUrl: settings.databaseUrl ?? join(dataDir, "stackyard.db"),
    backendUrl: settings.backendUrl ?? `file://${join(dataDir, "state")}`,
    temporal: { ...settings.temporal, namespace: "default" },
    env: {
      ...env,
      ...secret("STACKYARD_TOKEN", "token"),
      ...secret("STACKYARD_ENCRYPTION_KEY", "encryption-key"),
      ...(!env.PULUMI_CONFIG_PASSPHRASE_FILE && secret("PULUMI_CONFIG_PASSPHRASE", "passphrase")),
    },
  };
}
