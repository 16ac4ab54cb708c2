// Reasons why a stack could no longer be updated after its state is moved, created in a backend, or given a new key.
// Each function returns the reason as a message, or undefined if there is none.
import { existsSync, readFileSync } from "node:fs";
import { join, relative, resolve } from "node:path";
import { isPulumiCloud } from "../../model/state/backend.js";
import { linkedGitFolder } from "../../programs/files/checkout.js";
import { readIfPresent } from "../../programs/files/if-present.js";
import { foldersUpTo } from "../../programs/files/paths.js";
import { pathOnDisk } from "../../programs/packages/installed.js";
import { stackFilePath } from "../../programs/project.js";
import type { OpenProject } from "../../service/versions/open.js";
import type { State } from "../../state/snapshot.js";
import { fitsInTag, LONGEST_TAG_BYTES, TAGS_KEY } from "../../state/tags.js";
import { hasOpenLateResult } from "../../store/orphans.js";
import { ownFileOf, replacesTags } from "../config/stack-file.js";
import type { Session } from "../session/session.js";
import { referenceNamesIn } from "./upstreams.js";

/** A secret that the present key has encrypted outside the state could not be read with a new key. */
export async function obstacleToNewKey(session: Session): Promise<string | undefined> {
  const own = await ownFileOf(session);
  if (own && /\bsecure\W*:/.test(own.bytes.toString())) {
    const advice = "Send them with a request instead, or run `pulumi stack change-secrets-provider passphrase`.";
    return `The stack's own file has secrets that only its present key can decrypt. ${advice}`;
  }
  const hasLateResult = await hasOpenLateResult(session.context.store.db, session.stack.id);
  return hasLateResult ? "The stack has a possible orphan whose result is kept. Adopt or dismiss it first." : undefined;
}

/** The project's own files may need something that the session's backend does not have. */
export async function obstacleInProject(session: Session): Promise<string | undefined> {
  const { userProject, stack, backend, stored } = session;
  if (!userProject || isPulumiCloud(backend.url)) return undefined;
  const { project, version } = userProject;
  if ((await ownFileOf(session))?.hasEnvironment) {
    const cause = `${stackFilePath(project, stack.stack)} has \`environment\`, and only Pulumi Cloud can open an ESC environment.`;
    return `${cause} Put its values in the stack's config or in a profile, and remove that key.`;
  }
  if (!stored) return undefined;

  // Only Stackyard's own hosts can give a program its original tags.
  const readsTags = project.runtime === "yaml" && readFileSync(version.entry.path, "utf8").includes(`\${${TAGS_KEY}`);
  if (readsTags && (await replacesTags(session))) {
    const rules = `A name is up to 40 letters, digits, '.', '_', ':' or '-'. A value, like the project's description, is plain text of up to ${LONGEST_TAG_BYTES} bytes.`;
    return `The program reads ${TAGS_KEY}, and Pulumi would not send all of those tags to the store. ${rules}`;
  }
  return undefined;
}

/** Pulumi adds these tags after those of the config, so they cannot be replaced. Only a programs folder has a `.git`. */
export function obstacleInGit({ stored, userProject }: Session): string | undefined {
  const tooLong = stored && userProject && gitTagsOf(userProject).find((value) => !fitsInTag(value));
  if (!tooLong) return undefined;
  const cause = `Pulumi makes stack tags of the project's path in git and of the remote "origin", and sends none over ${LONGEST_TAG_BYTES} bytes to the store.`;
  return `${cause} Shorten "${tooLong}", or add the repository as a source.`;
}

/** The values of Pulumi's tags `vcs:root`, `vcs:owner` and `vcs:repo`. */
function gitTagsOf({ files: { place }, version }: OpenProject): string[] {
  if (!place) return [];
  const folder = pathOnDisk(place, version.layout.entry);
  const repository = foldersUpTo(folder, place.folder).find((above) => existsSync(join(above, ".git")));
  if (!repository) return [];
  // A worktree's own git folder is `worktrees/<name>` in the one that has the settings.
  const gitFolder = linkedGitFolder(repository)?.replace(/\/worktrees\/[^/]+$/, "") ?? resolve(repository, ".git");
  const settings = readIfPresent(join(gitFolder, "config")) ?? "";
  const origin = /^\[remote "origin"\][^[]*?\burl *= *(?:https?:\/\/[^/]+\/|\S+@[^/:]+:)([^/\s]+)\/(\S+?)(?:\.git)?$/m;
  const [, owner = "", name = ""] = origin.exec(settings) ?? [];
  return [relative(repository, folder), owner, name];
}

/** A `file://` backend takes the short name of a stack in a reference, and Pulumi's HTTP client does not. */
export function obstacleInState({ stored, backend, stack }: Session, state: State): string | undefined {
  if (!stored && !isPulumiCloud(backend.url)) return undefined;
  const short = referenceNamesIn(state).find((name) => name.split("/").length !== 3);
  if (!short) return undefined;
  const full = `${backend.organization}/${stack.project}/${short.split("/").at(-1)}`;
  return `The stack references "${short}", and there Pulumi takes only a full name. Write "${full}", and deploy that first.`;
}
