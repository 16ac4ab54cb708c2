// Moves a stack's state to another backend. It copies the state, reads the copy back, and only then switches the stack
// over. Nothing is written to the old backend.
import { sortBy, uniq } from "es-toolkit";
import { hash } from "node:crypto";
import { StackyardError } from "../model/errors.js";
import { canonical } from "../model/json.js";
import { limits } from "../model/limits.js";
import { referencedStack } from "../model/stacks/references.js";
import { backendIdentity, isPulumiCloud } from "../model/state/backend.js";
import { isPulumiSecret } from "../model/text/mask.js";
import { recordNotice } from "../service/deployments/events.js";
import { recordStep } from "../service/deployments/steps.js";
import { noteUsedSecrets } from "../service/stacks/masking.js";
import { finishMove, type StoredCopy } from "../service/state/move.js";
import { listKnownPrograms } from "../service/versions/known-programs.js";
import { openProjectIfUsable, type OpenProject } from "../service/versions/open.js";
import { passphraseCipher, stackKeyCipher } from "../state/secrets/ciphers.js";
import { ensureStackKey } from "../state/secrets/stack-keys.js";
import { concealSecrets, revealSecrets } from "../state/secrets/values.js";
import { headerOf, pendingCreates, resourcesOf, type State } from "../state/snapshot.js";
import { addStateVersion, packState } from "../state/write.js";
import { findHead } from "../store/state-heads.js";
import { deleteStateVersion } from "../store/state-versions.js";
import type { DeploymentRow, StackRow } from "../store/tables.js";
import { releaseLocks } from "./cancel.js";
import { hasRemoteConfig } from "./config/stack-file.js";
import { headerFile, importState, initArgs, requireSuccess, runStateCommand } from "./jobs/pulumi-command.js";
import { backendOf, findBackend, type Backend } from "./session/backends.js";
import type { Context } from "./session/context.js";
import { rowsOnceIdle } from "./session/rows.js";
import { openSessionOn, type Session } from "./session/session.js";
import { recordingFailure } from "./session/steps.js";
import { obstacleInGit, obstacleInProject, obstacleInState, obstacleToNewKey } from "./state/obstacles.js";
import { findState, readState } from "./state/read.js";
import type { StoredState } from "./state/stored.js";
import { referenceNamesIn, requireUpstreamsMove } from "./state/upstreams.js";

export async function moveState(context: Context, id: string): Promise<void> {
  const step = { name: "moveState", startedAt: Date.now() } as const;
  const { row, stack } = await rowsOnceIdle(context, id);
  if (row.applied) return;
  const { move = { to: "" } } = row.options;
  await recordingFailure(context, id, step, async () => {
    const to = requireBackend(context, move.to);
    const from = await backendToLeave(context, stack, move.from);
    if (from.url === to.url) {
      await recordStep(context, id, { ...step, status: "skipped", notice: `the state is in ${move.to} already` });
      return;
    }
    const origin = await openSessionOn(from, context, stack, row);
    await copyAndSwitch(origin, await openSessionOn(to, context, stack, row), row, step.startedAt);
  });
}

function refusal(why: string): StackyardError {
  return new StackyardError("move_failed", `${why} The stack stays where it was.`);
}

/** Only backends from the settings are allowed, since the worker writes there with its own credentials. */
function requireBackend(context: Context, identity: string): Backend {
  const backend = findBackend(context, identity);
  if (backend) return backend;
  const known = [...new Set(context.backends.map(({ url }) => backendIdentity(url)))].join(", ");
  throw refusal(
    `The worker does not know ${identity}. Add it to the setting \`state.otherBackends\`. It knows: ${known}.`,
  );
}

async function backendToLeave(context: Context, stack: StackRow, named: string | undefined): Promise<Backend> {
  if (named === undefined) return backendOf(context, stack);
  if (stack.program === null || stack.backend === named) return requireBackend(context, named);
  throw refusal(`The state of ${stack.id} is in ${stack.backend}, not in ${named}.`);
}

/** A stack that has not been deployed here names no program yet, so its project is looked for by name. */
async function findProject(context: Context, stack: StackRow): Promise<OpenProject | undefined> {
  const programs = (await listKnownPrograms(context)).filter(({ kind }) => kind === "project");
  for (const { name } of sortBy(programs, [(program) => program.name !== stack.project])) {
    const opened = await openProjectIfUsable(context, { program: name });
    if (opened?.project.name === stack.project) return opened;
  }
  return undefined;
}

/** A move must not leave a stack that can no longer be updated. */
async function requireUpdatable(origin: Session, target: Session, state: State): Promise<void> {
  if (!isPulumiCloud(target.backend.url) && (await hasRemoteConfig(origin, headerOf(state)))) {
    throw refusal(
      "The stack keeps its config in Pulumi ESC, which only Pulumi Cloud can open. Move that to its file first.",
    );
  }
  if (target.stored && JSON.stringify(state).length >= limits.stateBytes) {
    throw refusal(
      `The state is over the store's limit of ${limits.stateBytes / 2 ** 20} MiB of JSON. Split the stack first.`,
    );
  }
  const obstacle = (await obstacleInProject(target)) ?? obstacleInGit(target) ?? obstacleInState(target, state);
  if (obstacle) throw refusal(obstacle);
}

async function copyAndSwitch(origin: Session, target: Session, row: DeploymentRow, startedAt: number): Promise<void> {
  const { context, stack } = origin;
  await noteUsedSecrets(context.store, stack, origin.lastingSecrets);
  const [from, to] = [backendIdentity(origin.backend.url), backendIdentity(target.backend.url)];
  const original = await findState(origin);
  if (!original) throw refusal(`${from} has no stack ${stack.id}.`);
  if (original.deployment?.pending_operations?.length) {
    throw refusal("The state has pending operations. If nothing else is updating the stack, refresh it first.");
  }
  const userProject = stack.program === null ? await findProject(context, stack) : origin.userProject;
  await requireUpdatable(origin, { ...target, userProject }, original);
  await requireUpstreamsMove(origin, original, row);
  const revealed = await readState(origin, true);
  const copy = await withPortableSecrets({ ...origin, userProject }, target, original, revealed);
  await requireNothingToLose(target, revealed);

  const stored = target.stored && (await copyIntoStore(target.stored, row, copy));
  if (!stored) await copyOut(target, row.id, copy);
  try {
    if (contentOf(await readState(target, true)) !== contentOf(revealed))
      throw refusal("The copy of the state differs from the original.");
    if (canonical(await findState(origin)) !== canonical(original))
      throw refusal("Something else is changing the state.");
    const { organization } = target.backend;
    await finishMove(context, row.id, stack, { from, to, organization, left: digestOf(revealed), stored, startedAt });
  } catch (error) {
    if (stored && error instanceof StackyardError) await deleteStateVersion(context.store.db, stored.key);
    throw error;
  }
  if (stored) await warnOfReferences(target, row.id, original);
}

/** This is no reason to refuse the move: of stacks that reference each other, one has to go first. */
async function warnOfReferences({ context: { store }, stack }: Session, id: string, state: State): Promise<void> {
  for (const other of uniq(referenceNamesIn(state).map((name) => referencedStack(name, stack.project)))) {
    if (await findHead(store.db, other)) continue;
    await recordNotice(store.db, id, `the stack references ${other}, and cannot be updated until that is moved too`);
  }
}

/** A key in the store or in Pulumi Cloud cannot leave it, so secrets under such a key are encrypted for the target. */
async function withPortableSecrets(origin: Session, target: Session, original: State, revealed: State): Promise<State> {
  if (original.deployment?.secrets_providers?.type !== "service") return original;
  const obstacle = await obstacleToNewKey(origin);
  if (obstacle) throw refusal(obstacle);
  const { stored, stack, passphrase } = target;
  const cipher = stored
    ? stackKeyCipher(stack.id, await ensureStackKey(stored.states, stack.id))
    : await passphraseCipher(passphrase);
  return concealSecrets(revealed, cipher);
}

/** Refuses to overwrite anything but an empty stack, the same state, or an unchanged copy from an earlier move. */
async function requireNothingToLose(target: Session, revealed: State): Promise<void> {
  const present = await findState(target);
  if (resourcesOf(present).length + pendingCreates(present).length === 0) return;
  const identity = backendIdentity(target.backend.url);
  const harmless = [digestOf(revealed), target.stack.moves?.copies[identity]];
  if (harmless.includes(digestOf(await readState(target, true)))) return;
  const advice = "If you do not need it, remove it with `pulumi stack rm --force`.";
  throw refusal(`${identity} has another state of ${target.stack.id}, with resources. ${advice}`);
}

/** The new state version becomes current only when the move ends. Until then only this session reads it. */
async function copyIntoStore(stored: StoredState, row: DeploymentRow, state: State): Promise<StoredCopy> {
  const packed = packState(stored.states, row.stack_id, state);
  if (packed.columns.flaw !== null) throw refusal(`The state is damaged: ${packed.columns.flaw}.`);
  const madeBy = { stack_id: row.stack_id, kind: "move", deployment_id: row.id } as const;
  const key = await addStateVersion(stored.states.db, madeBy, packed);
  stored.access.stateVersion = key.version;
  return { key, packed };
}

async function copyOut(target: Session, id: string, state: State): Promise<void> {
  // An earlier try may have left a lock.
  const { lockedBy } = await releaseLocks(target, id, false);
  if (lockedBy) throw refusal(`The stack in ${backendIdentity(target.backend.url)} is locked by ${lockedBy}.`);
  if (!(await findState(target)))
    requireSuccess(await runStateCommand(target, id, initArgs(target), await headerFile(target)));
  await importState(target, id, state);
}

/** A revealed state's content as comparable text, without its manifest and its secrets provider. */
function contentOf({ deployment }: State): string {
  const { resources = [], pending_operations = [], snippets = [], extensions = {} } = deployment ?? {};
  // Pulumi and Stackyard may write the same secret as different JSON.
  return canonical(revealSecrets([resources, pending_operations, snippets, extensions], { decrypt: String }));
}

/** The digest is stored in the clear, so secrets are left out of it. */
function digestOf(revealed: State): string {
  const withoutSecrets = JSON.stringify(JSON.parse(contentOf(revealed)), (_key, value: unknown) =>
    isPulumiSecret(value) ? null : value,
  );
  return hash("sha256", withoutSecrets);
}
