import { shortVersion } from "../../model/versions/short-id.js";
import type { Db } from "../../store/tables.js";
import { tagsOf } from "./read.js";
import { isVersionId } from "./resolve.js";

/** A branch, a tag or a commit that was asked for is kept. Otherwise the name is its tag, or else its short ID. */
export async function nameOfVersion(db: Db, program: string, id: string, askedFor: string = id): Promise<string> {
  if (/^[\da-f]{40,}$/i.test(askedFor)) return askedFor.slice(0, 7);
  if (!isVersionId(askedFor) && askedFor !== "latest" && askedFor !== "current") return askedFor;
  return (await tagsOf(db, program, [id]))[id]?.[0]?.name ?? shortVersion(id);
}
