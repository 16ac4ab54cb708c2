// The repository of a chaos run. Each commit's code marks its resources with that commit's subject.
import { readFileSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { Repository } from "../support/git.js";
import { fixturePrograms, tempDir } from "../support/yard.js";

const things = readFileSync(join(fixturePrograms, "things.ts"), "utf8");
const release = readFileSync(join(import.meta.dirname, "release-program.ts"), "utf8");

export class ChaosSource {
  private readonly dir = tempDir();
  private readonly repository = new Repository(join(this.dir, "repository"));
  private commits = 0;
  readonly settings = { name: "chaos", git: this.repository.dir, pollSeconds: 2 };

  constructor() {
    this.push();
  }

  push() {
    const code = `code-${++this.commits}`;
    this.repository.commit(
      { "release.ts": release, "things.ts": things.replace("{ cloud, tag, ...", `{ code: "${code}", cloud, tag, ...`) },
      code,
    );
  }

  /** The commit that is dropped may be the one that stacks run. */
  forcePush() {
    this.repository.git("update-ref", "-d", "HEAD");
    this.push();
    this.repository.git("reflog", "expire", "--expire=now", "--all");
    this.repository.git("gc", "--quiet", "--prune=now");
  }

  async withOutage(meanwhile: () => Promise<unknown>) {
    const away = join(this.dir, "away");
    renameSync(this.repository.dir, away);
    await meanwhile().finally(() => renameSync(away, this.repository.dir));
  }

  remove() {
    rmSync(this.dir, { recursive: true });
  }
}
