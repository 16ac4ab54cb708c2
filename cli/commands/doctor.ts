import { join } from "node:path";
import { pino } from "pino";
import { runEnvironment } from "../../activities/engine/environment.js";
import { openPulumi, withShell, type Pulumi } from "../../activities/engine/pulumi.js";
import { checkRules } from "../../activities/health/custom.js";
import { resolveProfiles } from "../../activities/profiles/index.js";
import { openStoreOf } from "../../client/services.js";
import { Temporal } from "../../client/temporal.js";
import { messageOf } from "../../model/errors.js";
import { backendIdentity, type Settings } from "../../model/settings.js";
import { Registry } from "../../programs/registry/index.js";
import { isPostgres } from "../../store/connect.js";
import { backendUrlOf, requireSharedState } from "../../worker/backend.js";
import { placesOf } from "../../worker/context.js";
import { readAddress, type DevAddress } from "../dev/address.js";
import { exitCodes } from "../exit-codes.js";
import type { SettingFlags } from "../settings.js";
import { findTool } from "../tools/index.js";
import { printJson, say, table } from "../view/text.js";
import { loadEitherSettings, requirePassphrase } from "./service.js";

interface Finding {
  check: string;
  ok: boolean;
  detail: string;
  mend: string | null;
}

export async function doctor(flags: SettingFlags & { json?: boolean }): Promise<number> {
  const { settings, dev } = await loadEitherSettings(flags);
  const running = dev ? readAddress(join(settings.dataDir, "dev.json")) : undefined;
  const findings: Finding[] = [];
  const check = async (name: string, mend: string, work: () => Promise<string>): Promise<void> => {
    const found = await work().then(
      (detail) => ({ ok: true, detail, mend: null }),
      (error: unknown) => ({ ok: false, detail: messageOf(error), mend }),
    );
    findings.push({ check: name, ...found });
  };
  const orDev = dev || settings.databaseUrl ? "" : " Or run `stackyard dev`, which sets this up.";

  let pulumi: Pulumi | undefined;
  await check(
    "pulumi",
    "Install the Pulumi CLI, or set STACKYARD_PULUMI to it. `stackyard dev` installs one.",
    async () => {
      pulumi = await openPulumi(
        (await findTool("pulumi", settings.pulumi)) ?? fail("No Pulumi CLI is on PATH or in the cache."),
      );
      return `${pulumi.version} at ${pulumi.path}`;
    },
  );
  if (dev || !settings.databaseUrl) {
    await check(
      "temporal CLI",
      "Install it, or set STACKYARD_TEMPORAL to it. `stackyard dev` installs one.",
      async () => {
        return (
          (await findTool("temporal", settings.temporal.binary)) ?? fail("No Temporal CLI is on PATH or in the cache.")
        );
      },
    );
  }
  const start = dev
    ? "Start `stackyard dev`."
    : `Start Temporal and a worker, and check TEMPORAL_ADDRESS, TEMPORAL_NAMESPACE and TLS.${orDev}`;
  await check("temporal", start, () =>
    dev && !running ? Promise.reject(new Error("`stackyard dev` is not running.")) : checkTemporal(settings, running),
  );
  await check(
    "store",
    `Start the database, and check STACKYARD_DATABASE_URL and STACKYARD_ENCRYPTION_KEY.${orDev}`,
    async () => {
      const { db, keys } = await openStoreOf(settings);
      if (settings.backendUrl) await requireSharedState(db, settings.backendUrl).finally(() => db.destroy());
      else await db.destroy();
      return `${isPostgres(db) ? "PostgreSQL" : "SQLite"}, with the key ${keys.currentId}`;
    },
  );
  await check(
    "state backend",
    `Check PULUMI_BACKEND_URL, its credentials, and that its bucket or folder exists.${orDev}`,
    () => checkBackend(settings, pulumi),
  );
  await check("programs", "Mend the file that is named, or the `programs` setting.", () =>
    checkPrograms(running && !flags.programs ? running.programs : settings.programs),
  );
  await check("profiles and rules", "Mend the settings file, or set the variable or file that is named.", async () => {
    checkRules(settings.health.rules);
    for (const name of Object.keys(settings.profiles)) await resolveProfiles([name], settings.profiles, settings);
    return `${Object.keys(settings.profiles).length} profiles, ${settings.health.rules.length} health rules`;
  });

  if (flags.json) printJson(findings);
  else
    say(
      ...table(
        findings.flatMap(({ check, ok, detail, mend }) => [
          [ok ? "ok" : "FAIL", check, detail],
          ...(mend ? [["", "", `To mend: ${mend}`]] : []),
        ]),
      ),
    );
  return findings.every(({ ok }) => ok) ? exitCodes.succeeded : exitCodes.failed;
}

function fail(message: string): never {
  throw new Error(message);
}

async function checkTemporal(settings: Settings, running: DevAddress | undefined): Promise<string> {
  const { address, namespace } = { ...settings.temporal, ...running?.temporal };
  const temporal = new Temporal(
    { ...settings, temporal: { ...settings.temporal, address } },
    pino({ level: "silent" }),
  );
  try {
    await temporal.ping().catch((error: unknown) => fail(`${address}, namespace ${namespace}: ${messageOf(error)}`));
    const workers = (await temporal.countWorkers()) || fail(`${address} answers, but no worker has polled it lately.`);
    return `${address}, namespace ${namespace}, ${workers} worker${workers > 1 ? "s" : ""}`;
  } finally {
    await temporal.close();
  }
}

async function checkBackend(settings: Settings, pulumi: Pulumi | undefined): Promise<string> {
  const url = backendUrlOf(settings);
  requirePassphrase(settings);
  if (!pulumi) fail("It cannot be checked without the Pulumi CLI.");
  const { env, files, sensitive } = runEnvironment(settings, url, pulumi.path);
  const { workRoot, pluginsDir } = placesOf(settings);
  const layout = { env, pluginsDir, files: { ...files, "Pulumi.yaml": "name: stackyard-doctor\nruntime: nodejs\n" } };
  await withShell({ pulumi, workRoot, layout, sensitive, timeoutMs: 30_000 }, (shell) =>
    shell.run(["stack", "ls", "--json"]),
  );
  return backendIdentity(url);
}

async function checkPrograms(folders: string[]): Promise<string> {
  const registry = new Registry(folders);
  const programs = await registry.list().finally(() => registry.close());
  const errors = programs.flatMap(({ error }) => error ?? []);
  return errors.length > 0
    ? fail(errors.join(" "))
    : `${programs.length}, of which ${programs.filter(({ kind }) => kind !== "catalogue").length} are yours`;
}
