// A version's files are unpacked without packages. Its mirror is a folder with the same layout that has them: the
// install of its lockfile, or the operator's own folder.
import { existsSync } from "node:fs";
import { relative, resolve } from "node:path";
import { isWithin } from "../files/checkout.js";
import { asBytes } from "../files/listing.js";

export class Mirror {
  /** `inside` is a folder of the version, and `outside` the folder of the mirror that stands for it. */
  constructor(
    /** Where the version is unpacked. */
    readonly root: string,
    private readonly inside: string = root,
    private readonly outside: string = root,
  ) {}

  /** The same mirror for paths that are bytes, as those of a listing are. */
  asBytes(): Mirror {
    return new Mirror(asBytes(this.root), asBytes(this.inside), asBytes(this.outside));
  }

  /** The mirror's path for one of the version's. Any other path stays as it is. */
  outer(path: string): string {
    return isWithin(path, this.root) ? resolve(this.outside, relative(this.inside, path)) : path;
  }

  /** The version's own file in place of the mirror's, if the version has it. */
  inner(path: string): string {
    const own = isWithin(path, this.root) ? path : resolve(this.inside, relative(this.outside, path));
    return this.isOwn(own) && existsSync(own) ? own : path;
  }

  /** Whether a file is the version's own code, and no package that it has brought along. */
  isOwn(path: string): boolean {
    return isWithin(path, this.root) && !relative(this.root, path).split("/").includes("node_modules");
  }
}
