import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect } from "vitest";
import { quote } from "../../../../catalogue/components/common/shell.js";
import { startYard } from "../../../support/yard.js";

export type Service = Awaited<ReturnType<typeof startService>>;

/** The real service, with a stand-in for each of `clouds`. */
export async function startService(options: { clouds?: string[]; path?: string[]; pulumi?: string } = {}) {
  const folder = await mkdtemp(join(tmpdir(), "stackyard-catalogue-"));
  const loader = join(import.meta.dirname, "../../../../node_modules/tsx/dist/loader.mjs");
  const launcher = `#!/bin/sh\nexec node --import ${quote(loader)} ${quote(join(import.meta.dirname, "cloud-provider.ts"))} "$@"\n`;
  for (const cloud of options.clouds ?? [])
    await writeFile(join(folder, `pulumi-resource-${cloud}`), launcher, { mode: 0o755 });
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
