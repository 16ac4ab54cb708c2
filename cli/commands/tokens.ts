// The commands about tokens and people.
import { all } from "../../client/sdk/client.js";
import type { Scope } from "../../model/grants.js";
import type { Token } from "../../model/identity.js";
import { connect, largestPage, type ApiFlags } from "../connect.js";
import { readLabelFlags, timeFromNow } from "../request.js";
import { printList, type ListFlags } from "../view/csv.js";
import { personView, tokenView } from "../view/identity.js";
import { note, plain, printJson, say } from "../view/text.js";

interface CreateFlags extends ApiFlags {
  scope: string[];
  project?: string[];
  profile?: string[];
  selector?: string;
  program?: string[];
  newStackProfile?: string[];
  newStackLabel?: string[];
  expires?: number;
}

/** Only the token goes to standard output, so that a script can take it. */
export async function create(name: string, flags: CreateFlags): Promise<void> {
  const labels = readLabelFlags(flags.newStackLabel) as Record<string, string> | undefined;
  const made = await connect(flags).createToken({
    name,
    scopes: flags.scope.flatMap((list) => list.split(",")) as Scope[],
    projects: flags.project,
    profiles: flags.profile,
    selector: flags.selector,
    programs: flags.program,
    newStacks: flags.newStackProfile || flags.newStackLabel ? { profiles: flags.newStackProfile, labels } : undefined,
    expiresAt: flags.expires === undefined ? undefined : timeFromNow(flags.expires),
  });
  if (flags.json) return printJson(made);
  say(made.token);
  note(`That is ${made.id}, which expires at ${made.expiresAt}. It is not shown again.`);
}

export async function list(flags: ApiFlags & ListFlags & { kind?: Token["kind"]; ended?: boolean }): Promise<void> {
  const client = connect(flags);
  const { kind, ended } = flags;
  const tokens = await all((cursor) => client.tokens({ kind, ended, cursor, limit: largestPage }));
  printList(tokens, flags, tokenView);
}

export async function revoke(id: string, flags: ApiFlags): Promise<void> {
  const revoked = await connect(flags).revokeToken(id);
  if (flags.json) printJson(revoked);
  else say(`${id} (${plain(revoked.name)}) is revoked.`);
}

export async function people(flags: ApiFlags & ListFlags): Promise<void> {
  const client = connect(flags);
  printList(await all((cursor) => client.people({ cursor, limit: largestPage })), flags, personView);
}

export async function removePerson(id: string, flags: ApiFlags): Promise<void> {
  const removed = await connect(flags).removePerson(id);
  if (flags.json) printJson(removed);
  else say(`${plain(removed.name)} is removed. Their sessions and tokens no longer work.`);
}
