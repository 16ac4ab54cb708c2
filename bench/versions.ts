// What versions cost: in a deployment, in a sync, and on disk.
import { execa } from "execa";
import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { Repository, type Files } from "../test/support/git.js";
import { buildRelease } from "../test/support/release.js";
import { startVault, vaultVariables } from "../test/support/vault.js";
import { tempDir, type Yard } from "../test/support/yard.js";
import { median, report, sample, spread, timed } from "./figures.js";
import { succeed, timedWhenIdle, withYard } from "./service.js";
import { request } from "./work.js";

const FILES: number = 10_000;
const FILES_IN_FOLDER: number = 20;
const ROUNDS: number = 101;
const SYNCS: number = 15;
const STACKS: number = 1000;
const STACKS_AT_ONCE: number = 4;

export async function versions(): Promise<void> {
  const dir = tempDir();
  // The time that Pulumi takes to derive a key from a passphrase varies by more than the difference that is measured.
  const vault = await startVault();
  try {
    const env = vaultVariables(vault.url);
    const repository = makeRepository(join(dir, "repository"));
    const cli = join(await buildRelease(dir), "dist", "cli", "main.js");
    const sources = [{ name: "bench", git: repository.dir, path: "programs" }];
    const defaults = { sweepSeconds: null, engine: { retrySeconds: null }, passEnv: ["VAULT_ADDR", "VAULT_TOKEN"] };
    const measure = async (yard: Yard): Promise<void> => {
      await syncs(yard, repository);
      await withYard((release) => compare(yard, release), { cli, env, settings: { ...defaults, runsDir: null } });
      await diskUse(yard);
    };
    await withYard(measure, { programs: [], env, settings: { ...defaults, sources } });
  } finally {
    await vault.stop();
    rmSync(dir, { recursive: true });
  }
}

function makeRepository(folder: string): Repository {
  const files: Files = { "programs/bench.ts": readFileSync(join(import.meta.dirname, "programs", "bench.ts")) };
  for (let index = 1; index < FILES; index++) {
    files[`services/part-${Math.floor(index / FILES_IN_FOLDER)}/${index}.txt`] = `Line ${index}\n`.repeat(200);
  }
  const repository = new Repository(folder);
  repository.commit(files);
  return repository;
}

async function syncs(yard: Yard, repository: Repository): Promise<void> {
  const sync = (): Promise<unknown> => yard.client.sync("bench");
  await sync();
  const unchanged = await sample(SYNCS, sync);
  const target = { text: "under 1 s", met: median(unchanged) < 1000 };
  report("A sync of an unchanged repository of 10,000 files", spread(unchanged), target);
  repository.commit({ "services/part-0/1.txt": "Changed\n" });
  report("A sync after a commit that changes one of them", spread([await timed(sync)]));
}

/** The two take turns at going first, and each round gives one difference. */
async function compare(yard: Yard, release: Yard): Promise<void> {
  const deploy = (on: Yard): Promise<number> => timedWhenIdle(() => succeed(on, "bench/a", request(10, "combined")));
  for (const on of [yard, release, yard, release]) await deploy(on);
  const versioned: number[] = [];
  const unversioned: number[] = [];
  const differences: number[] = [];
  for (let round = 0; round < ROUNDS; round++) {
    const oursFirst = round % 2 === 0;
    const first = await deploy(oursFirst ? yard : release);
    const second = await deploy(oursFirst ? release : yard);
    const [ours, theirs] = oursFirst ? [first, second] : [second, first];
    versioned.push(ours);
    unversioned.push(theirs);
    differences.push(ours - theirs);
  }
  report("A deployment from that repository", spread(versioned));
  report("The same from a folder, on the last release without versions", spread(unversioned));
  report("The difference", spread(differences), { text: "at most 30 ms", met: median(differences) <= 30 });
}

/** Pulumi's state and the deployments' logs are left out, since they grow with the stacks whatever code runs. */
async function diskUse(yard: Yard): Promise<void> {
  const measure = async (): Promise<number> => {
    const folders = [join(yard.dir, "host-1", "cache"), join(yard.dir, "runs")];
    const { stdout } = await execa("du", ["-skc", ...folders]);
    const blobs = yard.db
      .selectFrom("blob_parts")
      .select(({ fn }) => fn.sum<number>(fn("length", ["data"])).as("bytes"));
    const { bytes } = await blobs.executeTakeFirstOrThrow();
    return parseInt(stdout.split("\n").at(-1) ?? "") / 1024 + bytes / 1024 ** 2;
  };
  const one = await measure();
  let made = 1;
  const deployMore = async (): Promise<void> => {
    while (made < STACKS) await succeed(yard, `bench/s${made++}`, { ...request(1), refresh: false });
  };
  await Promise.all(Array.from({ length: STACKS_AT_ONCE }, deployMore));
  const all = await measure();
  const figure = `${one.toFixed(1)} MiB and ${all.toFixed(1)} MiB`;
  report("Code in the store and on the worker, with 1 stack and with 1,000", figure, {
    text: "the same",
    met: all <= one * 1.01,
  });
}
