import { defineProgram } from "../../programs/define.js";
import { clusterSchema } from "../components/clusters/schema.js";
import { hetznerAddonsSchema, hetznerSecrets } from "../components/hetzner/schema.js";

export default defineProgram({
  name: "hetzner-addons",
  description: "Hetzner's cloud controller manager and CSI driver, on a cluster that exists",
  inputs: hetznerAddonsSchema.safeExtend({ cluster: clusterSchema }),
  secrets: hetznerSecrets,
  example: { cluster: { stack: "infra/edge" }, network: "edge" },
  plugins: ["kubernetes"],
  async run({ inputs, secrets }) {
    const { connectCluster } = await import("../components/clusters/index.js");
    const { HetznerAddons } = await import("../components/hetzner/addons.js");
    const { provider } = await connectCluster("cluster", inputs.cluster);
    const addons = new HetznerAddons("hcloud", { ...inputs, token: secrets.token }, { providers: [provider] });
    return { storageClass: addons.storageClass, ccmVersion: inputs.ccmVersion, csiVersion: inputs.csiVersion };
  },
});
