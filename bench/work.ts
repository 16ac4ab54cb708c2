// The work that every contender does: a no-change update of N resources, with 15 config values of which 4 are secret.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { ConfigMap } from "@pulumi/pulumi/automation/index.js";
import type { DeploymentRequest } from "../client/sdk/index.js";
import type { JsonObject } from "../model/json.js";
import program from "./programs/bench.js";

const configValues = 15;
const secretValues = 4;

export const config: ConfigMap = {};
for (let index = 0; index < configValues; index++) {
  config[`key${index}`] = { value: `the-value-of-key-${index}`, secret: index < secretValues };
}

export function request(resources: number, refresh?: "combined"): DeploymentRequest {
  const requestConfig: JsonObject = {};
  for (const [key, { value, secret }] of Object.entries(config))
    requestConfig[key] = secret ? { value, secret } : value;
  return { operation: "up", program: "bench", inputs: { resources }, config: requestConfig, refresh };
}

/** Puts the program's six plugins into a cache, so that installing them finds nothing to do. They are never started. */
export function plantPlugins(pluginsDir: string): void {
  for (const { name, version } of program.plugins) {
    const folder = join(pluginsDir, `resource-${name}-v${version}`);
    mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, `pulumi-resource-${name}`), "#!/bin/sh\nexit 1\n", { mode: 0o755 });
  }
}
