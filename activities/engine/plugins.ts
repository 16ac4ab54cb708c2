import { accessSync, constants, existsSync, readdirSync } from "node:fs";
import { delimiter, join } from "node:path";
import { messageOf, StackyardError } from "../../model/errors.js";
import type { Plugin } from "../../model/run.js";
import type { Session } from "./session.js";

/** Downloads under way in this process, by folder. Between processes, the CLI's own lock does the same. */
const downloads: Map<string, Promise<unknown>> = new Map();

/** Installs those that are missing, and returns their names. When all are there, it starts no process. */
export async function ensurePlugins(session: Session, plugins: Plugin[]): Promise<string[]> {
  const { pluginsDir, env } = session.layout;
  const installed: string[] = [];
  for (const plugin of plugins) {
    if (isCached(plugin, pluginsDir) || isOnPath(plugin, env.PATH)) continue;
    const { name, version, server } = plugin;
    if (!version) {
      const advice = `Install the @pulumi/${name} package beside the program, or declare { name, version }.`;
      throw new StackyardError("plugin_failed", `The version of the plugin "${name}" is not known. ${advice}`);
    }
    const key = join(pluginsDir, `${name} ${version}`);
    // Without --exact, the CLI does nothing when a newer version is there.
    const args = [
      "plugin",
      "install",
      "--exact",
      ...(server ? [`--server=${server}`] : []),
      "--",
      "resource",
      name,
      version,
    ];
    const download =
      downloads.get(key) ?? session.shell((shell) => shell.run(args)).finally(() => downloads.delete(key));
    downloads.set(key, download);
    await download.catch((error: unknown) => {
      const code = error instanceof StackyardError && error.code === "transient" ? error.code : "plugin_failed";
      throw new StackyardError(code, `Cannot install the plugin ${name} ${version}: ${messageOf(error)}`);
    });
    installed.push(`${name} ${version}`);
  }
  return installed;
}

/** The engine prefers a provider on PATH to any in its cache. */
function isOnPath({ name }: Plugin, path: string = ""): boolean {
  return path.split(delimiter).some((folder) => {
    try {
      accessSync(join(folder, `pulumi-resource-${name}`), constants.X_OK);
      return true;
    } catch {
      return false;
    }
  });
}

function isCached({ name, version }: Plugin, pluginsDir: string): boolean {
  const prefix = `resource-${name}-v`;
  const anyVersion = (): string[] =>
    (existsSync(pluginsDir) ? readdirSync(pluginsDir) : []).filter(
      (entry) => entry.startsWith(prefix) && !/\.(lock|partial)$/.test(entry),
    );
  const folders = (version ? [prefix + version.replace(/^v/, "")] : anyVersion()).map((entry) =>
    join(pluginsDir, entry),
  );
  return folders.some((folder) => existsSync(folder) && !existsSync(`${folder}.partial`));
}
