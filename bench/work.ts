// The work that every contender does: a no-change update of N resources, with 15 config values of which 4 are secret.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { ConfigMap } from "@pulumi/pulumi/automation/index.js";
import type { DeploymentRequest } from "../client/sdk/index.js";
import type { JsonObject } from "../model/json.js";

export const plugins: { name: string; version: string }[] = [
  "aws",
  "azure",
  "cloudflare",
  "eks",
  "gcp",
  "kubernetes",
].map((name) => ({ name, version: "1.0.0" }));

export const config: ConfigMap = Object.fromEntries(
  Array.from({ length: 15 }, (_, index) => [`key${index}`, { value: `the-value-of-key-${index}`, secret: index < 4 }]),
);

export function request(resources: number, refresh?: "combined"): DeploymentRequest {
  const entries = Object.entries(config).map(([key, { value, secret }]) => [key, secret ? { value, secret } : value]);
  return {
    operation: "up",
    program: "bench",
    inputs: { resources },
    config: Object.fromEntries(entries) as JsonObject,
    refresh,
  };
}

/** Puts the six plugins into a cache, so that installing them finds nothing to do. They are never started. */
export function plantPlugins(pluginsDir: string): void {
  for (const { name, version } of plugins) {
    const folder = join(pluginsDir, `resource-${name}-v${version}`);
    mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, `pulumi-resource-${name}`), "#!/bin/sh\nexit 1\n", { mode: 0o755 });
  }
}
