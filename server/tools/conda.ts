import { join } from "node:path";
import { cacheDirectory } from "./find.js";
import type { Installer } from "./installer.js";
import { run } from "./run.js";

/** `others` are further packages for the same environment. */
export function condaForge(name: string, version: string, others: string[] = []): Installer {
  return {
    folder: `${name}-${version}-conda`,
    origin: `conda-forge (${name} ${version})`,
    install(directory) {
      const channel = ["--override-channels", "--channel", "conda-forge"];
      const env = {
        // micromamba would otherwise keep its downloads in a new folder in the user's home.
        MAMBA_ROOT_PREFIX: join(cacheDirectory(), "micromamba"),
        // Its own defaults wait minutes for a channel that cannot be reached.
        MAMBA_REMOTE_CONNECT_TIMEOUT_SECS: "5",
        MAMBA_MAX_RETRIES: "1",
        ...process.env,
      };
      const packages = [`${name}=${version}`, ...others];
      return run("micromamba", ["create", "--yes", "--prefix", directory, ...channel, ...packages], env);
    },
  };
}
