import { mkdir, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { messageOf, StackyardError } from "../../model/errors.js";
import { cacheDirectory, completeMarker, findInCache, isProgram } from "./find.js";
import type { Say, Source, Tool } from "./source.js";

/** Gives the cached copy of a tool, after installing it from the first source that works if there is none. */
export async function cachedOrInstalled(tool: Tool, say: Say = () => {}): Promise<string> {
  const cached = await findInCache(tool);
  if (cached) return cached;

  const failures: string[] = [];
  for (const source of tool.sources) {
    try {
      return await withLock(source, say, async () => {
        // Another process may have installed it while this one waited.
        return (await findInCache(tool)) ?? (await install(source, tool.name, say));
      });
    } catch (error) {
      failures.push(`\n  ${source.origin}: ${messageOf(error)}`);
      if (source !== tool.sources.at(-1)) say(`That did not work (${messageOf(error)}), so trying another source`);
    }
  }
  const tried = failures.length > 0 ? `\nTried:${failures.join("")}` : "";
  throw new StackyardError("tool_missing", `${tool.name} is not installed. ${tool.advice}${tried}`);
}

/** Installs in place, because a conda environment cannot be moved afterwards. */
async function install(source: Source, name: string, say: Say): Promise<string> {
  const directory = join(cacheDirectory(), source.folder);
  const path = join(directory, "bin", name);
  say(`Installing ${name} from ${source.origin}`);
  await rm(directory, { recursive: true, force: true });
  try {
    await source.install(directory);
    if (!(await isProgram(path))) throw new Error(`it holds no program called ${name}`);
    await writeFile(join(directory, completeMarker), "");
    return path;
  } catch (error) {
    await rm(directory, { recursive: true, force: true });
    throw error;
  }
}

async function withLock<T>(source: Source, say: Say, work: () => Promise<T>): Promise<T> {
  // Loaded late: it is only needed for an install, and it hooks the process's signals.
  const { lock } = await import("proper-lockfile");
  await mkdir(cacheDirectory(), { recursive: true });
  const target = join(cacheDirectory(), source.folder);
  // A lost lock (after a laptop slept, say) must not crash the process, which is the library's default.
  const options = { realpath: false, stale: 30_000, update: 3_000, onCompromised: (): void => {} };

  for (let waited = false; ; waited = true) {
    const release = await lock(target, options).catch((error: NodeJS.ErrnoException) => {
      if (error.code !== "ELOCKED") throw error;
    });
    if (release) return work().finally(() => release().catch(() => {}));
    if (!waited) say(`Waiting for another process that is installing ${source.folder}`);
    await new Promise((resolve) => setTimeout(resolve, 250));
  }
}
