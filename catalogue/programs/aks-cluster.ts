import { defineProgram } from "../../programs/define.js";
import { aksClusterSchema } from "../components/aks/schema.js";

export default defineProgram({
  name: "aks-cluster",
  description: "An AKS cluster with autoscaled node pools and workload identity",
  inputs: aksClusterSchema,
  example: {
    name: "prod",
    location: "westeurope",
    version: "1.35",
    apiFrom: ["198.51.100.7/32"],
    nodePools: [{ name: "general", vmSize: "Standard_D4s_v5", min: 1, max: 5 }],
  },
  plugins: ["azure"],
  async run({ inputs }) {
    const { AksCluster } = await import("../components/aks/index.js");
    const { cluster, kubeconfig } = new AksCluster("aks", inputs);
    const { id, name, location, resourceGroupName: resourceGroup, fqdn, oidcIssuerUrl } = cluster;
    return { id, name, location, resourceGroup, fqdn, oidcIssuerUrl, kubeconfig };
  },
});
