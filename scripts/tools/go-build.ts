import { join } from "node:path";
import { fileURLToPath } from "node:url";
import type { Installer } from "../../server/tools/installer.js";
import { run } from "../../server/tools/run.js";

export interface GoBuild {
  /** The program, and the folder under go/ whose go.mod pins it. */
  name: string;
  version: string;
  mainPackage: string;
  /** The variable from which the program reports its version. */
  versionVariable?: string;
}

// The linker strips the debugging information, so the compiler need not write it.
const buildFlags = ["-trimpath", "-buildvcs=false", "-gcflags=all=-dwarf=false"];

// The compiler is faster when it collects its garbage less often. The limit keeps a large package from taking too much.
const compilerMemory = { GOGC: "400", GOMEMLIMIT: "2GiB" };

/** Builds a program through a go.mod of ours. `go install` refuses these modules, since they have `replace` lines. */
export function goBuild({ name, version, mainPackage, versionVariable }: GoBuild): Installer {
  return {
    folder: `${name}-${version}-go`,
    origin: "its Go module (a first build takes about ten minutes)",
    install(directory) {
      const ldflags = versionVariable ? `-s -w -X ${versionVariable}=${version}` : "-s -w";
      const output = join(directory, "bin", name);
      const env = { ...process.env, ...compilerMemory, CGO_ENABLED: "0", GOWORK: "off" };
      const cwd = fileURLToPath(new URL(`go/${name}`, import.meta.url));
      return run("go", ["build", ...buildFlags, "-ldflags", ldflags, "-o", output, mainPackage], env, cwd);
    },
  };
}
