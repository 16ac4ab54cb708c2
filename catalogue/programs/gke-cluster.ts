import { defineProgram } from "../../programs/define.js";
import { gkeClusterSchema } from "../components/gke/schema.js";

export default defineProgram({
  name: "gke-cluster",
  description: "A GKE cluster with private nodes, autoscaled node pools and Workload Identity",
  inputs: gkeClusterSchema,
  example: {
    name: "prod",
    project: "acme-platform",
    location: "europe-west1",
    apiFrom: ["198.51.100.7/32"],
    nodePools: [{ name: "general", machineType: "e2-standard-4", minPerZone: 1, maxPerZone: 3 }],
  },
  plugins: ["gcp"],
  async run({ inputs }) {
    const { GkeCluster } = await import("../components/gke/index.js");
    const { cluster, kubeconfig, workloadPool, nodeServiceAccount } = new GkeCluster("gke", inputs);
    const { name, location, endpoint, network } = cluster;
    return { name, location, endpoint, network, kubeconfig, workloadPool, nodeServiceAccount };
  },
});
