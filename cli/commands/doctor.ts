// Checks all that the service needs on this host, and says how to mend what is wrong.
import { join } from "node:path";
import { runEnvironment } from "../../engine/credentials/environment.js";
import { resolveProfiles } from "../../engine/credentials/profiles/index.js";
import { openPulumi, type Pulumi } from "../../engine/pulumi.js";
import { checkRules } from "../../health/custom.js";
import type { Settings } from "../../model/settings.js";
import { isProfileOfPool } from "../../model/stacks/pools.js";
import { stateFolderOf } from "../../model/state/backend.js";
import { openSandbox, wantsSandbox } from "../../programs/sandbox/open.js";
import type { Sandbox } from "../../programs/sandbox/sandbox.js";
import { readAddress } from "../../server/dev/address.js";
import { hasDevData, withDevDefaults } from "../../server/dev/defaults.js";
import { loadSettings, type SettingFlags } from "../../server/settings.js";
import { findTool } from "../../server/tools/index.js";
import { isPostgresUrl } from "../../store/connect.js";
import { checkBackend } from "../doctor/backend.js";
import { checkCheckpoints } from "../doctor/checkpoints.js";
import { checkDisk } from "../doctor/disks.js";
import { findingLines, recordingInto, type Check, type Finding } from "../doctor/findings.js";
import { checkPrograms } from "../doctor/programs.js";
import { checkSources, checkStore, defaultBackendOf, stacksWithDriftSchedule } from "../doctor/store.js";
import { checkDriftSchedules, checkSearchAttributes, countWorkers } from "../doctor/temporal.js";
import { exitCodes } from "../exit-codes.js";
import { countOf, printResult } from "../view/text.js";

interface Setup {
  settings: Settings;
  /** Whether `stackyard dev` has run on the data directory, and whether it still does. */
  dev: "never" | "stopped" | "running";
}

const freeSpace = "Free some space on that disk, or enlarge it.";

export async function doctor(flags: SettingFlags & { json?: boolean }): Promise<number> {
  const findings: Finding[] = [];
  await examine(await loadSetup(flags), recordingInto(findings));
  printResult(flags, findings, findingLines(findings));
  return findings.every(({ ok }) => ok) ? exitCodes.succeeded : exitCodes.failed;
}

async function loadSetup(flags: SettingFlags): Promise<Setup> {
  const given = await loadSettings(flags);
  if (!hasDevData(given)) return { settings: given, dev: "never" };
  const settings = withDevDefaults(given);
  const running = readAddress(join(settings.dataDir, "dev.json"));
  if (!running) return { settings, dev: "stopped" };

  // A running `dev` has chosen its own ports, and may have been given its programs by a flag.
  const temporal = { ...settings.temporal, address: running.temporal.address };
  const programs = flags.programs ? settings.programs : running.programs;
  return { settings: { ...settings, temporal, programs }, dev: "running" };
}

/** Runs the checks in order. A check that needs something which has failed is left out, so each fault shows once. */
async function examine(setup: Setup, check: Check): Promise<void> {
  const { settings } = setup;
  const pulumi = await examineTools(setup, check);
  const dataDiskHasRoom = await check("data disk", freeSpace, () => checkDisk("the data directory", settings.dataDir));
  const temporalAnswers = await examineTemporal(setup, check);
  const storeIsSound = await examineStore(setup, check);
  if (storeIsSound && temporalAnswers) {
    const mend = "Set each stack's schedule again, with `stackyard configure STACK --drift CRON`.";
    await check("drift schedules", mend, async () =>
      checkDriftSchedules(settings, await stacksWithDriftSchedule(settings)),
    );
  }
  // This runs Pulumi in the data directory. On a full disk it would fail, and the backend would get the blame.
  if (dataDiskHasRoom) {
    const mend = `Check PULUMI_BACKEND_URL, its credentials, and that its bucket or folder exists.${orRunDev(setup)}`;
    await check("state backend", mend, () => checkBackend(settings, pulumi));
  }
  await examineStateFolder(setup, check);
  await examinePrograms(setup, check);
  const mend = "Fix the settings file, or set the variable or file that is named.";
  await check("profiles and rules", mend, () => checkProfilesAndRules(settings));
}

/** More advice, for someone who has set nothing up yet. */
function orRunDev({ settings, dev }: Setup): string {
  return dev === "never" && !settings.databaseUrl ? " Or run `stackyard dev`, which sets this up." : "";
}

/** Returns the Pulumi CLI, if there is one that works. */
async function examineTools({ settings, dev }: Setup, check: Check): Promise<Pulumi | undefined> {
  let pulumi: Pulumi | undefined;
  const orInstall = "`stackyard dev` installs one.";
  await check("pulumi", `Install the Pulumi CLI, or set STACKYARD_PULUMI to it. ${orInstall}`, async () => {
    const path = await findTool("pulumi", settings.pulumi);
    if (!path) throw new Error("No Pulumi CLI is on PATH or in the cache.");
    pulumi = await openPulumi(path);
    return `${pulumi.version} at ${pulumi.path}`;
  });

  // Only `dev` runs Temporal's CLI.
  if (dev === "never" && settings.databaseUrl) return pulumi;
  await check("temporal CLI", `Install it, or set STACKYARD_TEMPORAL to it. ${orInstall}`, async () => {
    const path = await findTool("temporal", settings.temporal.binary);
    if (!path) throw new Error("No Temporal CLI is on PATH or in the cache.");
    return path;
  });
  return pulumi;
}

/** Returns whether Temporal answers. */
async function examineTemporal(setup: Setup, check: Check): Promise<boolean> {
  const { settings, dev } = setup;
  const { address, namespace } = settings.temporal;
  let answers = false;
  const startIt = "Start Temporal and a worker, and check TEMPORAL_ADDRESS, TEMPORAL_NAMESPACE and TLS.";
  await check("temporal", dev === "never" ? startIt + orRunDev(setup) : "Start `stackyard dev`.", async () => {
    if (dev === "stopped") throw new Error("`stackyard dev` is not running.");
    const workers = await countWorkers(settings);
    answers = true;
    if (workers === 0) throw new Error(`${address} answers, but no worker has polled it lately.`);
    return `${address}, namespace ${namespace}, ${countOf(workers, "worker")}`;
  });

  const mend = "Start a worker, which registers them. If it may not, add each to the namespace with the type Keyword.";
  if (answers) await check("search attributes", mend, () => checkSearchAttributes(settings));
  return answers;
}

/** Returns whether the store is sound. */
async function examineStore(setup: Setup, check: Check): Promise<boolean> {
  const { settings } = setup;
  const { databaseUrl, dataDir } = settings;
  const isFileElsewhere = databaseUrl && !isPostgresUrl(databaseUrl) && !databaseUrl.startsWith(`${dataDir}/`);
  if (isFileElsewhere) await check("store disk", freeSpace, () => checkDisk("the store", databaseUrl));

  const mend = `Start the database, and check STACKYARD_DATABASE_URL and STACKYARD_ENCRYPTION_KEY.${orRunDev(setup)}`;
  const isSound = await check("store", mend, () => checkStore(settings));
  if (isSound && settings.sources.length > 0) {
    await check("sources", "Fix what is named, and run `stackyard sync SOURCE`.", () => checkSources(settings));
  }
  return isSound;
}

async function examineStateFolder({ settings }: Setup, check: Check): Promise<void> {
  const folder = stateFolderOf(await defaultBackendOf(settings).catch(() => ""));
  if (!folder) return;
  await check("state disk", freeSpace, () => checkDisk("the state backend", folder));
  const mend = "Run `stackyard refresh` on each. It names the backup to restore, and reports what was created since.";
  await check("checkpoints", mend, () => checkCheckpoints(folder));
}

/** If the settings ask for a sandbox that does not work, no program is loaded. */
async function examinePrograms({ settings }: Setup, check: Check): Promise<void> {
  let sandbox: Sandbox | undefined;
  if (wantsSandbox(settings)) {
    const works = await check("sandbox", "See docs/operations/sandbox.md, or switch engine.sandbox off.", async () => {
      sandbox = await openSandbox(settings);
      return "Landlock confines each run";
    });
    if (!works) return;
  }
  const mend = "Fix the file that is named, or the `programs` setting.";
  await check("programs", mend, () => checkPrograms(settings, sandbox));
}

async function checkProfilesAndRules(settings: Settings): Promise<string> {
  checkRules(settings.health.rules);
  const names = Object.keys(settings.profiles).filter((name) => isProfileOfPool(settings, settings.worker.pool, name));
  for (const name of names) {
    const profile = await resolveProfiles([name], settings.profiles, settings);
    // This refuses a profile that would redirect the state backend.
    runEnvironment(settings, await defaultBackendOf(settings).catch(() => ""), "pulumi", profile);
  }
  return `${names.length} profiles, ${settings.health.rules.length} health rules`;
}
