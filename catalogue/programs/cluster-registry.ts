import { defineProgram } from "../../programs/define.js";
import { registrySchema, registrySecretsSchema } from "../components/clusters/registry-schema.js";

export default defineProgram({
  name: "cluster-registry",
  description: "Publishes existing clusters' kubeconfigs, by provider and region, for tenant stacks to find",
  inputs: registrySchema,
  secrets: registrySecretsSchema,
  example: { clusters: [{ provider: "gcp", region: "europe-west1", secret: "europe" }] },
  plugins: [],
  async run({ inputs, secrets }) {
    const { publishClusters } = await import("../components/clusters/index.js");
    return publishClusters(inputs, secrets);
  },
});
