import { expect, test } from "vitest";
import aks from "../../../catalogue/programs/aks-cluster.js";
import { selectKubeconfig } from "../../../catalogue/components/clusters/select.js";
import { declare } from "./support/mocks.js";

test("the cluster has workload identity, a managed identity and a narrow API", async () => {
  const run = await declare(aks);
  expect(run.one("KubernetesCluster").inputs).toMatchObject({
    resourceGroupName: run.one("ResourceGroup").inputs.name,
    kubernetesVersion: "1.35",
    oidcIssuerEnabled: true,
    workloadIdentityEnabled: true,
    identity: { type: "SystemAssigned" },
    apiServerAccessProfile: { authorizedIpRanges: ["198.51.100.7/32"] },
    networkProfile: { serviceCidr: "10.0.0.0/16", dnsServiceIp: "10.0.0.10" },
    defaultNodePool: { name: "system", temporaryNameForRotation: "systemtmp", autoScalingEnabled: true },
  });
  expect(run.all("Assignment")).toEqual([]);
});

test("a pool leaves its size to the autoscaler, and a spot pool declares what Azure would add", async () => {
  const taints = [{ key: "batch", effect: "NoSchedule" }];
  const run = await declare(aks, {
    inputs: {
      nodePools: [
        { name: "ninechars", taints },
        { name: "cheap", spot: true, min: 0 },
      ],
    },
  });
  const [regular, spot] = ["aks-ninechars", "aks-cheap"].map(
    (name) => run.one("KubernetesClusterNodePool", name).inputs,
  );
  expect(regular).toMatchObject({
    kubernetesClusterId: run.one("KubernetesCluster").id,
    nodeTaints: ["batch:NoSchedule"],
  });
  expect(regular!.temporaryNameForRotation).toHaveLength(12);
  expect(regular).not.toHaveProperty("nodeCount");
  expect(spot).toMatchObject({
    priority: "Spot",
    nodeTaints: ["kubernetes.azure.com/scalesetpriority=spot:NoSchedule"],
  });
  expect(spot).not.toHaveProperty("upgradeSettings");
});

test("in the user's group and subnet, the cluster gets a role on that subnet alone", async () => {
  const subnetId = "/subscriptions/s/resourceGroups/net/providers/Microsoft.Network/virtualNetworks/v/subnets/nodes";
  const run = await declare(aks, { inputs: { resourceGroup: "mine", subnetId } });
  expect(run.all("ResourceGroup")).toEqual([]);
  expect(run.one("Assignment").inputs).toMatchObject({ scope: subnetId, principalId: "principal" });
  expect(run.one("KubernetesClusterNodePool").inputs.vnetSubnetId).toBe(subnetId);
});

test("the kubeconfig is secret, and one that a tenant can use", async () => {
  const run = await declare(aks);
  expect(run.secretOutputs).toEqual(["kubeconfig"]);
  expect(selectKubeconfig({ stack: "infra/aks" }, run.outputs)).toBe(run.one("KubernetesCluster").state.kubeConfigRaw);
  expect(run.clear).not.toContain("cluster-admin-token");
});

test("a destroy deletes nothing until protect is off", async () => {
  expect((await declare(aks)).lostOnDestroy()).toEqual([]);
  const open = await declare(aks, { inputs: { protect: false } });
  expect(open.resources.filter(({ options }) => options.protect)).toEqual([]);
});
