// Component resources need no provider, so the time is the engine's and the harness's alone.
import { ComponentResource, Config, type Output } from "@pulumi/pulumi";

class Item extends ComponentResource {
  constructor(name: string, password: Output<string>) {
    super("bench:index:Item", name);
    this.registerOutputs({ password });
  }
}

export default {
  name: "bench",
  plugins: ["aws", "azure", "cloudflare", "eks", "gcp", "kubernetes"].map((name) => ({
    name,
    version: "1.0.0",
  })),
  run({ inputs }: { inputs: { resources: number; logLines?: number } }): object {
    const password = new Config().requireSecret("key0");
    for (let index = 0; index < inputs.resources; index++) new Item(`item-${index}`, password);
    for (let line = 0; line < (inputs.logLines ?? 0); line++) process.stdout.write(`${"x".repeat(1023)}\n`);
    return { resources: inputs.resources };
  },
};
