// What GitHub and GitLab publish about their APIs. npm and Go keep the downloads in their own caches.
import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { extract } from "tar";
import { output } from "./process.js";
import { tempDir } from "./yard.js";

/** One JSON file of an npm package. It is not a dependency, since GitHub's descriptions unpack to 400 MB. */
async function readFromNpm(name: string, path: string) {
  const cwd = tempDir();
  try {
    const file = join(cwd, (await output("npm", ["pack", "--silent", "--prefer-offline", name], { cwd })).trim());
    await extract({ file, cwd }, [`package/${path}`]);
    return JSON.parse(readFileSync(join(cwd, "package", path), "utf8"));
  } finally {
    rmSync(cwd, { recursive: true });
  }
}

export const gitHubDescription = () => readFromNpm("@octokit/openapi@24.0.0", "generated/api.github.com.json");
export const gitHubWebhooks = () => readFromNpm("@octokit/webhooks-examples@7.6.1", "api.github.com/index.json");

/** GitLab's own Go client, whose test data are answers and deliveries of GitLab. Gives a function that reads a file. */
export async function gitLabClient() {
  const module = await output("go", ["mod", "download", "-json", "gitlab.com/gitlab-org/api/client-go@v1.46.0"]);
  return (path: string) => readFileSync(join(JSON.parse(module).Dir, path), "utf8");
}
