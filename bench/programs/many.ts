// The resources of bench/projects/things, as a module.
import { CustomResource } from "@pulumi/pulumi";

class Thing extends CustomResource {}

export default {
  name: "many",
  run({ inputs: { resources, ...properties } }: { inputs: { resources: number; value: string; cloud: string } }): void {
    for (let index = 0; index < resources; index++) {
      new Thing("ledger:index:Thing", `thing-${index}`, properties, { version: "1.0.0" });
    }
  },
};
