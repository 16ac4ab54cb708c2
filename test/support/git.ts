// A real git repository for a test, and a small program to keep in it.
import { execFileSync } from "node:child_process";
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

/** By path. Null removes the file. */
export type Files = Record<string, string | Buffer | null>;

export function writeFiles(folder: string, files: Files) {
  for (const [name, content] of Object.entries(files)) {
    const path = join(folder, name);
    mkdirSync(dirname(path), { recursive: true });
    if (content === null) rmSync(path, { recursive: true });
    else writeFileSync(path, content);
  }
}

export class Repository {
  constructor(readonly dir: string) {
    mkdirSync(dir, { recursive: true });
    this.git("init", "--quiet", "--template=", "--initial-branch=main");
  }

  git(...args: string[]) {
    const identity = ["-c", "user.name=Test Author", "-c", "user.email=author@example.com"];
    const env = { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: "1", GIT_TERMINAL_PROMPT: "0", GIT_SSL_NO_VERIFY: "1" };
    // Each commit would otherwise start a second process, to look for garbage.
    const all = [...identity, "-c", "maintenance.auto=false", ...args];
    return execFileSync("git", all, { cwd: this.dir, env, encoding: "utf8", stdio: "pipe" }).trim();
  }

  /** Gives the commit's hash. */
  commit(files: Files, subject = "A change") {
    writeFiles(this.dir, files);
    this.git("add", "--all", "--force");
    this.git("commit", "--quiet", "--allow-empty", "--message", subject);
    return this.git("rev-parse", "HEAD");
  }

  /** Commits on a branch, which starts from the present commit if it is new, and goes back to `main`. */
  commitOn(branch: string, files: Files, subject?: string) {
    const isNew = this.git("branch", "--list", branch) === "";
    this.git("checkout", "--quiet", ...(isNew ? ["-b"] : []), branch);
    const hash = this.commit(files, subject);
    this.git("checkout", "--quiet", "main");
    return hash;
  }
}

interface AppOptions {
  name?: string;
  /** More fields of its inputs, as code. */
  inputs?: string;
  /** More statements of its `run`. */
  body?: string;
}

/** The source of a module whose one resource and whose output `code` say which code ran. */
export function appModule(code: string, { name = "app", inputs = "", body = "" }: AppOptions = {}) {
  return `
import * as pulumi from "@pulumi/pulumi";
import { defineProgram, z } from "stackyard";

export default defineProgram({
  name: "${name}",
  plugins: [{ name: "ledger", version: "1.0.0" }],
  inputs: z.object({
    cloud: z.string().optional(),
    seats: z.number().default(1),
    gate: z.string().optional(),
    ${inputs}
  }),
  run({ inputs }) {
    const { cloud, seats, gate } = inputs;
    const thing = (name, more) => new pulumi.CustomResource("ledger:index:Thing", name, { cloud, ...more }, { version: "1.0.0" });
    thing("main", { gate, value: "${code}/" + seats, tag: "${code}" });
    ${body}
    return { code: "${code}" };
  },
});
`;
}
