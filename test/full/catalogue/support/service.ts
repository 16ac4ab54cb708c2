import { build } from "esbuild";
import { rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect } from "vitest";
import { quote } from "../../../../catalogue/components/common/shell.js";
import { root } from "../../../support/service.js";
import { startYard, tempDir } from "../../../support/yard.js";

export type Service = Awaited<ReturnType<typeof startService>>;

/** The stand-in is compiled once here, since every deployment starts it for each of its clouds. */
async function installClouds(folder: string, clouds: string[]) {
  const outfile = join(folder, "cloud-provider.mjs");
  await build({
    entryPoints: [join(import.meta.dirname, "cloud-provider.ts")],
    outfile,
    bundle: true,
    platform: "node",
    format: "esm",
    external: [join(root, "node_modules", "*"), join(root, "test", "support", "providers", "*")],
  });
  const launcher = `#!/bin/sh\nexec node ${quote(outfile)} "$@"\n`;
  for (const cloud of clouds) await writeFile(join(folder, `pulumi-resource-${cloud}`), launcher, { mode: 0o755 });
}

/** The real service, with a stand-in for each of `clouds`. */
export async function startService(options: { clouds?: string[]; path?: string[]; pulumi?: string } = {}) {
  const folder = tempDir();
  if (options.clouds) await installClouds(folder, options.clouds);
  const yard = await startYard({
    pulumi: options.pulumi,
    path: [folder, ...(options.path ?? [])],
  });
  return {
    yard,
    /** Runs an `up`, or the request's operation, which must succeed. For speed, it refreshes only if asked. */
    async deploy(stack: string, request: object = {}) {
      const deployment = await yard.deploy(stack, { operation: "up", refresh: false, ...request });
      expect({ status: deployment.status, error: deployment.error }).toEqual({ status: "succeeded", error: null });
      return deployment;
    },
    /** Everything that Pulumi has stored, its history included, and every deployment's log. */
    async records() {
      const logs = (await yard.client.deployments()).items.map(({ id }) => yard.client.logs(id));
      return (await Promise.all([yard.storedStates(), ...logs])).join("\n");
    },
    stop: () => yard.stop().finally(() => rm(folder, { recursive: true, force: true })),
  };
}

/** The kinds of change that a deployment made. */
export function changed({ changes }: { changes: Record<string, number | undefined> }) {
  return Object.keys(changes).filter((kind) => changes[kind] && kind !== "same" && kind !== "read");
}
