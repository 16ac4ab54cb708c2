// The git repository that the demo's program comes from.
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { execaSync } from "execa";

const smokeTest = `// Fails unless the tenant's page has a heading.
const { readFileSync } = require("node:fs");

const { page } = JSON.parse(readFileSync(process.env.STACKYARD_OUTPUTS_FILE, "utf8"));
if (!readFileSync(page, "utf8").includes("<h1>")) {
  console.error("The page has no heading.");
  process.exit(1);
}
`;

/**
 * Creates the repository afresh. `v1` is the example program with a check. `v2` announces a sale and loses the page's
 * heading, and `v3` puts that back.
 */
export function makeRepository(folder: string, programFile: string): void {
  // The user's own git settings may ask for a signature or run hooks.
  const options = { cwd: folder, env: { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: "1" }, extendEnv: false };
  const git = (...args: string[]): unknown => execaSync("git", args, options);
  const commit = (tag: string, subject: string, code: string): void => {
    writeFileSync(join(folder, "tenant-site.ts"), code);
    git("add", "--all");
    git("-c", "user.name=demo", "-c", "user.email=demo@example.com", "commit", "--message", subject);
    git("tag", tag);
  };

  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder, { recursive: true });
  git("init");
  writeFileSync(join(folder, "smoke.cjs"), smokeTest);
  const check = `  checks: [{ name: "smoke", run: ["node", "smoke.cjs"] }],\n`;
  const code = readFileSync(programFile, "utf8").replace("  example:", `${check}  example:`);
  const withSale = code.replace("deployed by Stackyard", "now with a sale");
  commit("v1", "Add the site", code);
  commit("v2", "Announce a sale", withSale.replace(/<h1>.*<\/h1>/, ""));
  commit("v3", "Put the heading back", withSale);
  // The branch stays at v1, so that a new tenant gets that.
  git("reset", "--hard", "v1");
}
