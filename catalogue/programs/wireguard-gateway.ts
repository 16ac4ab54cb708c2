import { defineProgram } from "../../programs/define.js";
import { clusterSchema } from "../components/clusters/schema.js";
import { wireGuardGatewaySchema } from "../components/wireguard/schema.js";

export default defineProgram({
  name: "wireguard-gateway",
  description: "A WireGuard gateway into a cluster's network, with a config file for each peer",
  inputs: wireGuardGatewaySchema.safeExtend({ cluster: clusterSchema }),
  example: {
    cluster: { stack: "infra/hetzner" },
    tunnel: "10.0.200.0/24",
    networks: ["10.0.1.0/24", "10.96.0.0/12"],
    peers: [
      { name: "laptop", address: "10.0.200.2" },
      { name: "office", address: "10.0.200.3", routes: ["10.0.64.0/24"] },
    ],
    hetzner: { networkId: 1234567, hostnames: ["vpn.example.com"] },
  },
  plugins: ({ hetzner }) => ["kubernetes", "random", ...(hetzner ? ["hcloud"] : [])],
  async run({ inputs }) {
    const { connectCluster } = await import("../components/clusters/index.js");
    const { WireGuardGateway } = await import("../components/wireguard/index.js");
    const { provider } = await connectCluster("cluster", inputs.cluster);
    const { publicKey, endpoint, node, peerConfigs } = new WireGuardGateway("wireguard", inputs, {
      providers: [provider],
    });
    return { publicKey, endpoint, node, peerConfigs };
  },
});
