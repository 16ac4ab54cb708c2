// What users and forges can ask about sources.
import type { Page } from "../../model/deployments/deployment.js";
import { StackyardError } from "../../model/errors.js";
import { authorize } from "../../model/identity/access.js";
import type { Actor } from "../../model/identity/actor.js";
import {
  PROGRAMS_SOURCE,
  withoutUrlCredentials,
  type CodeSource,
  type SourceStatus,
  type SyncResult,
} from "../../model/sources/source.js";
import { readSetting } from "../../programs/files/read-value.js";
import { isSignedByForge, type Delivery } from "../../programs/forges/signature.js";
import { listPrograms } from "../../store/programs.js";
import { findSource } from "../../store/sources.js";
import { toTime, type Db } from "../../store/tables.js";
import { getVersion } from "../../store/versions.js";
import { auditAlone } from "../audit/record.js";
import type { Service } from "../service.js";
import { syncNewSources } from "../versions/latest.js";
import { nameOfVersion } from "../versions/read.js";
import { findSourceSettings } from "./remote.js";
import { rollOutNewVersions } from "./stored-plan.js";
import { programsSourceOf, syncSource } from "./sync.js";
import { requestUpdate } from "./watch.js";

/** In the order of the settings. The `programs` setting comes last. */
export async function findSources(service: Service, actor: Actor): Promise<Page<SourceStatus>> {
  authorize(actor, "browse");
  const { settings, store } = service;
  await syncNewSources(service);
  const items = await Promise.all(settings.sources.map((source) => statusOf(store.db, source)));
  if (settings.programs.length > 0) items.push(await readProgramsFolders(service, false));
  return { items: items.map((status) => shownTo(actor, status)), next: null };
}

/** Returns once the source's newest versions can be deployed. It throws if any of its programs cannot. */
export async function syncNow(service: Service, actor: Actor, name: string): Promise<SyncResult> {
  authorize(actor, "operate");
  // A sync takes many transactions, so its entry is written by itself. Each new version gets another.
  await auditAlone(service, actor, { action: "source.sync", target: name });
  const { db } = service.store;
  const before = await programsOf(db, name);
  const status = await syncByName(service, name);
  if (status.error === null) return { ...shownTo(actor, status), found: await newVersionsOf(db, before, status) };
  throw new StackyardError("sync_failed", `The sync of "${name}" failed. ${status.error}`);
}

async function newVersionsOf(
  db: Db,
  before: SourceStatus["programs"],
  now: SourceStatus,
): Promise<SyncResult["found"]> {
  const known = new Set(before.map(({ latest }) => latest));
  const found: SyncResult["found"] = [];
  for (const { name: program, latest: version } of now.programs) {
    if (version === null || known.has(version)) continue;
    const { subject } = await getVersion(db, version);
    found.push({ program, version, name: await nameOfVersion(db, program, version), subject });
  }
  return found;
}

/** Hides why a source's rollout was refused from an actor with limited reach, since the reason can name any stack. */
function shownTo(actor: Actor, status: SourceStatus): SourceStatus {
  if (actor.grants.some(({ projects, selector }) => !projects && !selector)) return status;
  const hidden = "It was refused. Somebody who may see every stack can read why.";
  const programs = status.programs.map((program) => ({ ...program, rolloutError: program.rolloutError && hidden }));
  return { ...status, programs };
}

async function syncByName(service: Service, name: string): Promise<SourceStatus> {
  const { settings, store } = service;
  if (name === PROGRAMS_SOURCE && settings.programs.length > 0) return readProgramsFolders(service, true);
  const source = findSourceSettings(settings, name);
  if (!source) {
    const names = settings.sources.map((other) => other.name).join(", ") || "none";
    throw new StackyardError("not_found", `There is no source "${name}". The sources are: ${names}.`);
  }
  await syncSource(service, source, { retryBroken: true });
  await rollOutNewVersions(service, source);
  if (source.pullRequests) requestUpdate(service, source);
  return statusOf(store.db, source);
}

/**
 * Handles a forge's webhook. Only its signature is checked: what has changed is read from the repository and the
 * forge's API, so a delivery that is late, repeated or replayed does no harm.
 */
export async function receiveWebhook(service: Service, name: string, delivery: Delivery): Promise<void> {
  const source = findSourceSettings(service.settings, name);
  const secret = source?.webhookSecret && (await readSetting(source.webhookSecret, "webhookSecret", service.settings));
  if (source && secret && isSignedByForge(delivery, secret)) return requestUpdate(service, source);
  throw new StackyardError(
    "unauthorized",
    "The delivery is not signed with the webhook secret of a source of this name.",
  );
}

async function statusOf(db: Db, source: CodeSource): Promise<SourceStatus> {
  const row = await findSource(db, source.name);
  return {
    name: source.name,
    kind: source.git === undefined ? "folder" : "git",
    location: withoutUrlCredentials(source.git ?? source.folder ?? ""),
    ref: source.ref ?? null,
    follow: source.follow,
    commit: row?.git_commit ?? null,
    syncedAt: toTime(row?.synced_at ?? null),
    error: row?.error ?? null,
    pullRequestError: row?.pull_request_error ?? null,
    programs: await programsOf(db, source.name),
  };
}

async function readProgramsFolders(service: Service, retryBroken: boolean): Promise<SourceStatus> {
  const source = programsSourceOf(service.settings);
  await syncSource(service, source, { retryBroken });
  return statusOf(service.store.db, source);
}

async function programsOf(db: Db, source: string): Promise<SourceStatus["programs"]> {
  const offered = (await listPrograms(db, source)).filter(({ latest }) => latest !== null);
  return offered.map(({ name, latest, current, rollout_error }) => ({
    name,
    latest,
    current,
    rolloutError: rollout_error,
  }));
}
