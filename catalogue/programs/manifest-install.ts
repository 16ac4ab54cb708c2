import { defineProgram } from "../../programs/define.js";
import { installSchema, installSecretsSchema } from "../components/manifests/schema.js";

export default defineProgram({
  name: "manifest-install",
  description: "Installs a product from Kubernetes manifests, with overrides and secrets that stay stable",
  inputs: installSchema,
  secrets: installSecretsSchema,
  example: {
    cluster: { stack: "platform/clusters", provider: "gcp", region: "europe-west1" },
    namespace: "portal",
    components: {
      core: { manifests: [{ objects: [{ apiVersion: "v1", kind: "ServiceAccount", metadata: { name: "portal" } }] }] },
    },
    namedSecrets: { WEBHOOK_TOKEN: { targets: [{ name: "portal-secret" }] } },
  },
  plugins: (inputs) => ["kubernetes", ...(Object.keys(inputs.namedSecrets).length > 0 ? ["random"] : [])],
  async run({ inputs, secrets }) {
    const { installManifests } = await import("../components/manifests/index.js");
    return installManifests("install", inputs, secrets);
  },
});
