// Node projects for tests: their packages, and the language host with which plain `pulumi` runs them.
import { execa } from "execa";
import { cpSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { root } from "./service.js";

/** The folder of the host that TEST_NODE_HOST names, which is Pulumi's real one. Otherwise that of a stand-in. */
export const nodeHostFolder = process.env.TEST_NODE_HOST
  ? dirname(process.env.TEST_NODE_HOST)
  : join(root, "test", "support", "node-host");

/** The variables with which npm finds this machine's registry and cache, under another HOME. */
export const npmVariables = {
  npm_config_userconfig: join(homedir(), ".npmrc"),
  npm_config_cache: join(homedir(), ".npm"),
  ...Object.fromEntries(
    Object.entries(process.env).filter(([name]) =>
      /^(npm_config_registry|NODE_EXTRA_CA_CERTS|(https?|no)_proxy)$/i.test(name),
    ),
  ),
  npm_config_prefer_offline: "true",
  npm_config_audit: "false",
  npm_config_update_notifier: "false",
};

/** Installs the newest Pulumi SDK with TypeScript and its loaders, or the oldest with nothing else. */
export async function installNodePackages(set: "newest" | "oldest", folder: string) {
  cpSync(join(root, "test", "fixtures", "node-packages", set), folder, { recursive: true });
  await execa("npm", ["ci", "--ignore-scripts"], { cwd: folder, env: npmVariables });
}
