import { defineProgram } from "../../programs/define.js";
import { cloudSqlAppSchema, variables } from "../components/cloudsql/schema.js";
import { clusterSchema } from "../components/clusters/schema.js";

export default defineProgram({
  name: "cloudsql-app",
  description: "An application on Kubernetes with its own Cloud SQL PostgreSQL, migrated before each release",
  inputs: cloudSqlAppSchema.safeExtend({ cluster: clusterSchema }),
  secrets: variables.describe("Secret environment variables, for the application and the migration"),
  example: {
    cluster: { stack: "infra/gke" },
    name: "shop",
    project: "acme-platform",
    region: "europe-west1",
    database: { version: 17 },
    app: { image: "registry.example.com/shop:1.4.2", port: 8080, healthPath: "/healthz" },
    migration: { command: ["/app/shop", "migrate"] },
  },
  plugins: ["gcp", "kubernetes", "random"],
  async run({ inputs, secrets }) {
    const { connectCluster } = await import("../components/clusters/index.js");
    const { CloudSqlApp } = await import("../components/cloudsql/index.js");
    const { provider } = await connectCluster("cluster", inputs.cluster);
    const { namespace, postgres, service } = new CloudSqlApp(
      inputs.name,
      { ...inputs, secrets },
      { providers: [provider] },
    );
    return {
      namespace,
      service: service?.metadata.name,
      instance: postgres.instance.name,
      connectionName: postgres.instance.connectionName,
      serviceAccount: postgres.account.email,
      database: inputs.database.name,
      user: postgres.user,
      password: postgres.password,
    };
  },
});
