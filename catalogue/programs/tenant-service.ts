import { defineProgram } from "../../programs/define.js";
import { tenantSchema, tenantSecretsSchema } from "../components/tenant/schema.js";

export default defineProgram({
  name: "tenant-service",
  description: "One tenant's service on a shared Kubernetes cluster: namespace, credentials, workload and routing",
  inputs: tenantSchema,
  secrets: tenantSecretsSchema,
  example: {
    tenant: "acme",
    cluster: { stack: "platform/clusters", provider: "gcp", region: "europe-west1" },
    image: "nginxinc/nginx-unprivileged:1.27",
    port: 8080,
  },
  plugins: (inputs) => [
    "kubernetes",
    ...(Object.keys(inputs.credentials).length > 0 ? ["random"] : []),
    ...(inputs.dns ? ["cloudflare"] : []),
  ],
  async run({ inputs, secrets }) {
    const { deployTenant } = await import("../components/tenant/index.js");
    return deployTenant(inputs, secrets);
  },
});
