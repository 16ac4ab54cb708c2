import { z } from "zod";
import { defineProgram } from "../../programs/define.js";
import { k0sClusterSchema } from "../components/k0s/schema.js";
import { privateKey } from "../components/ssh/schema.js";

const exampleHostKey = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA";

export default defineProgram({
  name: "k0s-cluster",
  description: "A k0s cluster on machines that you have, through k0sctl",
  inputs: k0sClusterSchema,
  secrets: z.object({
    privateKey: privateKey.describe("The SSH key, with no passphrase, for each host that has none of its own"),
  }),
  example: {
    name: "edge",
    version: "v1.36.3+k0s.2",
    hosts: [
      { host: "203.0.113.10", hostKey: exampleHostKey, privateAddress: "10.0.0.10", role: "controller" },
      { host: "203.0.113.11", hostKey: exampleHostKey, privateAddress: "10.0.0.11", labels: { disk: "ssd" } },
    ],
  },
  plugins: ({ name }) => (name ? ["command"] : ["command", "random"]),
  async run({ inputs, secrets }) {
    const { K0sCluster } = await import("../components/k0s/index.js");
    const { name, spec, kubeletDir, kubeconfig } = new K0sCluster("k0s", { ...inputs, privateKey: secrets.privateKey });
    const nodes = inputs.hosts
      .filter((host) => !host.remove)
      .map(({ host, hostname, privateAddress, role, labels }) => ({ host, hostname, privateAddress, role, labels }));
    return { name, nodes, spec, kubeletDir, kubeconfig };
  },
});
