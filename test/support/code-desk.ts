// A desk whose source `platform` is a repository with the program `app`, at the tag `v1`.
import { rmSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { advanceRollout } from "../../service/rollouts/advance.js";
import { openDesk } from "./desk.js";
import { appModule, Repository } from "./git.js";
import { tempDir } from "./yard.js";

export type CodeDesk = Awaited<ReturnType<typeof openCodeDesk>>;

/** It is closed when the test ends. `source` is laid over the source's settings. */
export async function openCodeDesk(source: object = {}, settings: object = {}, variables: object = {}) {
  const dir = tempDir();
  const repo = new Repository(join(dir, "repo"));
  repo.commit({ "programs/app.ts": appModule("v1"), "README.md": "Ours\n" }, "The first");
  repo.git("tag", "v1");
  const place = "folder" in source ? { folder: repo.dir } : { git: repo.dir };
  const sources = [{ name: "platform", path: "programs", ...source, ...place }];
  const desk = await openDesk({}, { sources, ...settings }, variables);
  onTestFinished(async () => {
    await desk.close();
    rmSync(dir, { recursive: true, force: true });
  });

  const ask = (route: string, body?: object) => desk.ask("admin", route, body);
  const sync = () => ask("POST /v1/sources/platform/sync");
  const versions = async (program = "app") => (await ask(`GET /v1/programs/${program}/versions`)).items;
  const stack = (name: string) => ask(`GET /v1/stacks/shop/${name}`);
  const submit = (name: string, request: object = {}) =>
    ask(`POST /v1/stacks/shop/${name}/deployments`, { operation: "up", ...request });

  /** Carries out the members that a rollout starts, until it ends or has to wait. `failing` names those that fail. */
  async function runRollout(id: string, failing: string[] = []) {
    for (;;) {
      // As the rollout's workflow does, after a member that was skipped.
      while ((await advanceRollout(desk.service, id))?.sleepMs === 0);
      const { items } = await ask(`GET /v1/rollouts/${id}/stacks`);
      const running = items.filter(({ status }) => status === "running");
      if (running.length === 0) return ask(`GET /v1/rollouts/${id}`);
      for (const { stack, deploymentId } of running) {
        await desk.carryOut(
          deploymentId,
          failing.includes(stack) ? { code: "unhealthy", message: "planned", resources: [] } : null,
        );
      }
    }
  }

  return {
    ...desk,
    dir,
    repo,
    ask,
    send: (route: string, body?: object) => desk.send("admin", route, body),
    sync,
    versions,
    stack,
    submit,
    runRollout,
    /** The ID of the first version. */
    v1: (await versions())[0].id as string,
    /** Commits, tags and syncs new code, and gives its version's ID. */
    async release(code: string, options?: Parameters<typeof appModule>[1]): Promise<string> {
      repo.commit({ "programs/app.ts": appModule(code, options) }, `Release ${code}`);
      repo.git("tag", code);
      return (await sync()).programs.find(({ name }) => name === "app").latest;
    },
    /** An `up` of `app`, to its end. */
    async up(name: string, request: object = {}, error = null) {
      return desk.carryOut((await submit(name, { program: "app", ...request })).id, error);
    },
    /** By stack. */
    async fleet(query = ""): Promise<Record<string, string>> {
      const { items } = await ask(`GET /v1/stacks?${query}`);
      return Object.fromEntries(items.map(({ stack, version }) => [stack, version]));
    },
  };
}
