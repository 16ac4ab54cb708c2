// The commands about tokens, people and signing keys.
import type { Page } from "../../model/deployments/deployment.js";
import type { Scope } from "../../model/identity/grants.js";
import type { Removal, Token, Work } from "../../model/identity/identity.js";
import { confirm } from "../confirm.js";
import { connect, readAll } from "../connect.js";
import type { ApiFlags } from "../declare/command.js";
import type { CreateFlags, RemovalFlags } from "../declare/identity.js";
import { readLabelFlags, timeFromNow } from "../request.js";
import { printList, type ListFlags } from "../view/csv.js";
import { tokenTable } from "../view/identity.js";
import { listTable, note, plain, printJson, printResult, say, shorten, table } from "../view/text.js";

/** Only the token goes to standard output, so that a script can take it. */
export async function create(name: string, flags: CreateFlags): Promise<void> {
  const labels = readLabelFlags(flags.newStackLabel) as Record<string, string> | undefined;
  const made = await connect(flags).createToken({
    name,
    scopes: flags.scope.flatMap((list) => list.split(",")) as Scope[],
    service: flags.service,
    projects: flags.project,
    profiles: flags.profile,
    selector: flags.selector,
    programs: flags.program,
    newStacks: flags.newStackProfile || flags.newStackLabel ? { profiles: flags.newStackProfile, labels } : undefined,
    expiresAt: flags.expires === undefined ? undefined : timeFromNow(flags.expires),
  });
  if (made.warning) note(made.warning);
  if (flags.json) return printJson(made);
  say(made.token);
  note(`Copy the token now, as it is not shown again. Its ID is ${made.id}, and it expires at ${made.expiresAt}.`);
}

export async function list(flags: ApiFlags & ListFlags & { kind?: Token["kind"]; ended?: boolean }): Promise<void> {
  const client = connect(flags);
  const { kind, ended } = flags;
  const tokens = await readAll((page) => client.tokens({ kind, ended, ...page }));
  const columns = [
    "id",
    "kind",
    "name",
    "owner",
    "createdBy",
    "createdAt",
    "expiresAt",
    "lastUsedAt",
    "revokedAt",
    "scopes",
    "projects",
    "profiles",
    "selector",
    "programs",
    "status",
  ] as const;
  printList(tokens, flags, { lines: tokenTable, columns });
}

export async function revoke(id: string, flags: RemovalFlags): Promise<void> {
  const client = connect(flags);
  const work = await client.tokenWork(id);
  if (!flags.json) say(...work.tokens.map((name) => `This also revokes the token ${plain(name)}.`));
  if (!(await reviewWork(work, flags))) return;
  const revoked = await client.revokeToken(id, removalOf(flags));
  printResult(flags, revoked, `${id} (${plain(revoked.name)}) is revoked.`);
}

export async function people(flags: ApiFlags & ListFlags): Promise<void> {
  const client = connect(flags);
  const items = await readAll((page) => client.people(page));
  const rows = items.map(({ id, name, signedInAt, groups }) => [id, name, signedInAt, shorten(groups.join(", "), 100)]);
  const lines = (): string[] => listTable(["ID", "NAME", "SIGNED IN", "GROUPS"], rows, "Nobody has signed in.");
  printList(items, flags, { lines, columns: ["id", "name", "issuer", "subject", "signedInAt", "groups"] });
}

export async function removePerson(id: string, flags: RemovalFlags): Promise<void> {
  const client = connect(flags);
  if (!(await reviewWork(await client.personWork(id), flags))) return;
  const removed = await client.removePerson(id, removalOf(flags));
  printResult(flags, removed, `${plain(removed.name)} is removed. Their sessions and tokens no longer work.`);
}

export async function signingKeys(flags: ApiFlags & { rotate?: boolean; revoke?: boolean }): Promise<void> {
  const client = connect(flags);
  const { rotate, revoke } = flags;
  const { items } = await (rotate || revoke ? client.rotateSigningKeys({ revoke }) : client.signingKeys());
  const rows = items.map(({ id, status, signsFrom }) => [id, status, signsFrom]);
  printResult(flags, items, table([["ID", "STATUS", "SIGNS FROM"], ...rows]));
}

const workNames: Record<Work["kind"], string> = {
  drift: "the drift check of",
  expiry: "the expiry of",
  stale: "the automatic updates of",
  rollout: "the rollout",
  deployment: "the deployment",
};

/** Lists the work that a removal stops or hands over, and asks if it stops any. Returns whether to go on. */
async function reviewWork({ items }: Page<Work>, flags: RemovalFlags): Promise<boolean> {
  const goesOn = ({ canHandOver }: Work): boolean => canHandOver && flags.handOver !== undefined;
  const lines = items.map(
    (work) => `This ${goesOn(work) ? "hands over" : "stops"} ${workNames[work.kind]} ${work.target}.`,
  );
  if (!flags.json) say(...lines);
  if (flags.dryRun) {
    if (flags.json) printJson(items);
    else if (items.length === 0) say("No work runs on its behalf.");
    return false;
  }
  if (!items.every(goesOn))
    await confirm(`${flags.handOver ? "" : "--hand-over would keep that work going. "}Stop it?`, flags);
  return true;
}

/** `--hand-over` with no token hands the work to the caller. */
function removalOf({ handOver }: RemovalFlags): Removal {
  return { handOverTo: handOver === true ? "me" : handOver };
}
