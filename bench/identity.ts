// What the sandbox costs a deployment, and how soon a revoked token stops working on another API.
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { Stackyard, type DeploymentRequest } from "../client/sdk/index.js";
import { freePort } from "../test/support/process.js";
import { tool } from "../test/support/tools.js";
import { startVault, vaultVariables } from "../test/support/vault.js";
import { tempDir, type Yard } from "../test/support/yard.js";
import { median, report, sample, spread, timed } from "./figures.js";
import { succeed, timedWhenIdle, withYard } from "./service.js";
import { request } from "./work.js";

const ROUNDS: number = 21;
const REVOCATIONS: number = 11;
const REQUESTS: number = 501;

export async function sandbox(): Promise<void> {
  const dir = tempDir();
  mkdirSync(join(dir, "site"));
  writeFileSync(join(dir, "site", "Pulumi.yaml"), "name: site\nruntime: yaml\noutputs:\n  title: Acme\n");
  // The time that Pulumi takes to derive a key from a passphrase varies by more than the difference that is measured.
  const vault = await startVault();
  const options = {
    programs: [join(import.meta.dirname, "programs"), dir],
    path: [dirname(await tool("pulumi-language-yaml"))],
    env: vaultVariables(vault.url),
  };
  const compareBoth = async (inside: Yard, outside: Yard): Promise<void> => {
    await compare("A module", inside, outside, "bench/a", request(10, "combined"));
    await compare("A YAML project", inside, outside, "site/a", {
      operation: "up",
      program: "site",
      refresh: "combined",
    });
  };
  try {
    const sandboxed = { ...options, settings: { sweepSeconds: null, engine: null } };
    await withYard((inside) => withYard((outside) => compareBoth(inside, outside), options), sandboxed);
  } finally {
    await vault.stop();
    rmSync(dir, { recursive: true });
  }
}

/** The two take turns at going first, and each round gives one difference. */
async function compare(
  name: string,
  inside: Yard,
  outside: Yard,
  stack: string,
  work: DeploymentRequest,
): Promise<void> {
  const times = new Map<Yard, number[]>([
    [inside, []],
    [outside, []],
  ]);
  for (const yard of times.keys()) await succeed(yard, stack, work);
  for (let round = 0; round < ROUNDS; round++) {
    for (const yard of round % 2 === 0 ? [inside, outside] : [outside, inside]) {
      times.get(yard)?.push(await timedWhenIdle(() => succeed(yard, stack, work)));
    }
  }
  const [within = [], without = []] = times.values();
  report(`${name}, without the sandbox`, spread(without));
  report(`${name}, with it`, spread(within));
  report(`${name}, the difference`, spread(within.map((time, round) => time - (without[round] ?? 0))));
}

export function tokens(): Promise<void> {
  return withYard(async (yard) => {
    const port = await freePort();
    await yard.startApi(port);
    await yard.client.pauseAll();
    const { id } = await yard.submit("bench/a", request(1));
    const clientOf = (token: string): Stackyard => new Stackyard({ url: `http://127.0.0.1:${port}`, token });

    const delays: number[] = [];
    for (let round = 0; round < REVOCATIONS; round++) {
      const made = await yard.client.createToken({ name: "bench", scopes: ["read"] });
      // The stream's first event shows that it is open. Its rights have just been checked, which is the worst case.
      const events = clientOf(made.token).events(id);
      await events.next();
      await yard.client.revokeToken(made.id);
      delays.push(await timed(() => events.next().catch(() => undefined)));
    }
    report("From a revocation to the end of a stream on another API", spread(delays), {
      text: "under 5 s",
      met: median(delays) < 5000,
    });

    const { token } = await yard.client.createToken({ name: "bench", scopes: ["read"] });
    for (const [name, client] of [
      ["of the settings", clientOf(yard.env.STACKYARD_TOKEN)],
      ["from the store", clientOf(token)],
    ] as const) {
      report(`A small request with a token ${name}`, spread(await sample(REQUESTS, () => client.freezes())));
    }
  });
}
