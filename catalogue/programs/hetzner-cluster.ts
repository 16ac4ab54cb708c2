import { defineProgram } from "../../programs/define.js";
import { hetznerClusterSchema, hetznerSecrets } from "../components/hetzner/schema.js";

export default defineProgram({
  name: "hetzner-cluster",
  description: "A k0s cluster on Hetzner Cloud, with its network, firewall, cloud controller manager and CSI driver",
  inputs: hetznerClusterSchema,
  secrets: hetznerSecrets,
  example: {
    name: "prod",
    location: "fsn1",
    version: "v1.36.3+k0s.2",
    sshFrom: ["198.51.100.7/32"],
    nodes: [
      { name: "a", role: "controller", serverType: "cpx22" },
      { name: "a", serverType: "cpx32", labels: { wireguard: "gateway" } },
      { name: "b", serverType: "cpx32", location: "nbg1" },
    ],
  },
  plugins: ["hcloud", "tls", "command", "kubernetes"],
  async run({ inputs, secrets }) {
    const { HetznerCluster } = await import("../components/hetzner/index.js");
    const { kubeconfig, privateKey, networkId, nodes } = new HetznerCluster("cluster", {
      ...inputs,
      token: secrets.token,
    });
    const { name, kubeletDir, networkCidr, subnetCidr, podCidr, serviceCidr } = inputs;
    return {
      name,
      kubeconfig,
      privateKey,
      nodes,
      kubeletDir,
      networkId,
      networkCidr,
      subnetCidr,
      podCidr,
      serviceCidr,
    };
  },
});
