import { Assignment } from "@pulumi/azure/authorization/assignment.js";
import { KubernetesCluster } from "@pulumi/azure/containerservice/kubernetesCluster.js";
import { KubernetesClusterNodePool } from "@pulumi/azure/containerservice/kubernetesClusterNodePool.js";
import { ResourceGroup } from "@pulumi/azure/core/resourceGroup.js";
import type { containerservice } from "@pulumi/azure/types/input.js";
import * as pulumi from "@pulumi/pulumi";
import type { z } from "zod";
import { addressAt } from "../common/cidr.js";
import { checked } from "../common/fields.js";
import { taintText } from "../common/nodes.js";
import { aksClusterSchema, rotationName } from "./schema.js";

export type AksClusterArgs = z.input<typeof aksClusterSchema>;

type Settings = z.output<typeof aksClusterSchema>;

// Azure adds each of these when it is left out, and every later run would then try to remove it.
const upgradeSettings = { maxSurge: "10%" };
const spotLabel = "kubernetes.azure.com/scalesetpriority";

/** An AKS cluster with autoscaled node pools and workload identity. */
export class AksCluster extends pulumi.ComponentResource {
  readonly cluster: KubernetesCluster;
  /** Holds a client certificate of the cluster's administrator. */
  readonly kubeconfig: pulumi.Output<string>;

  constructor(name: string, args: AksClusterArgs, options?: pulumi.ComponentResourceOptions) {
    const settings = checked(`AksCluster "${name}"`, aksClusterSchema, args);
    super("stackyard:aks:Cluster", name, {}, options);
    const { location, tags, subnetId, serviceCidr, apiFrom } = settings;
    const kept = { parent: this, protect: settings.protect || undefined };

    this.cluster = new KubernetesCluster(
      name,
      {
        name: settings.name,
        dnsPrefix: settings.name,
        location,
        resourceGroupName:
          settings.resourceGroup ??
          new ResourceGroup(name, { name: `aks-${settings.name}`, location, tags }, kept).name,
        kubernetesVersion: settings.version,
        automaticUpgradeChannel: "patch",
        nodeOsUpgradeChannel: "NodeImage",
        skuTier: settings.tier,
        identity: { type: "SystemAssigned" },
        oidcIssuerEnabled: true,
        workloadIdentityEnabled: true,
        roleBasedAccessControlEnabled: true,
        // `az aks command invoke` would go around `apiFrom`.
        runCommandEnabled: false,
        apiServerAccessProfile: apiFrom.includes("0.0.0.0/0")
          ? undefined
          : { authorizedIpRanges: [...new Set(apiFrom)] },
        networkProfile: {
          networkPlugin: "azure",
          networkPluginMode: "overlay",
          networkDataPlane: "cilium",
          networkPolicy: "cilium",
          loadBalancerSku: "standard",
          podCidr: settings.podCidr,
          serviceCidr,
          dnsServiceIp: addressAt(serviceCidr, 10),
        },
        defaultNodePool: { ...poolArgs({ ...settings.systemPool, name: "system" }, settings), upgradeSettings },
        tags,
      },
      kept,
    );
    if (subnetId) {
      // Without it the cluster can make no internal load balancer there.
      const principalId = this.cluster.identity.apply((identity) => identity?.principalId ?? "");
      const grant = { scope: subnetId, roleDefinitionName: "Network Contributor", principalType: "ServicePrincipal" };
      new Assignment(name, { ...grant, principalId }, kept);
    }

    const pools = settings.nodePools.map((pool) => {
      const nodeTaints = pool.taints.map(taintText);
      const spot = {
        priority: "Spot",
        evictionPolicy: "Delete",
        spotMaxPrice: -1,
        nodeLabels: { ...pool.labels, [spotLabel]: "spot" },
        nodeTaints: [...nodeTaints, `${spotLabel}=spot:NoSchedule`],
      };
      const own = {
        kubernetesClusterId: this.cluster.id,
        mode: "User",
        ...(pool.spot ? spot : { nodeTaints, upgradeSettings }),
      };
      return new KubernetesClusterNodePool(`${name}-${pool.name}`, { ...poolArgs(pool, settings), ...own }, kept);
    });

    // Through the pools, so that whatever uses the kubeconfig waits for nodes.
    const parts = pulumi.output({ text: this.cluster.kubeConfigRaw, pools: pools.map((pool) => pool.id) });
    this.kubeconfig = pulumi.secret(parts.text);
    this.registerOutputs({ kubeconfig: this.kubeconfig });
  }
}

/** No `nodeCount`: the autoscaler owns it. */
function poolArgs(
  pool: Settings["systemPool"] & { name: string },
  settings: Settings,
): containerservice.KubernetesClusterDefaultNodePool {
  return {
    name: pool.name,
    temporaryNameForRotation: rotationName(pool.name),
    orchestratorVersion: settings.version,
    vmSize: pool.vmSize,
    osDiskSizeGb: pool.diskGb,
    autoScalingEnabled: true,
    minCount: pool.min,
    maxCount: pool.max,
    zones: settings.zones,
    vnetSubnetId: settings.subnetId,
    nodeLabels: pool.labels,
    tags: settings.tags,
  };
}
