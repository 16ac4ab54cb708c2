import { createHash } from "node:crypto";
import { Network } from "@pulumi/gcp/compute/network.js";
import { Router } from "@pulumi/gcp/compute/router.js";
import { RouterNat } from "@pulumi/gcp/compute/routerNat.js";
import { Subnetwork } from "@pulumi/gcp/compute/subnetwork.js";
import { Cluster } from "@pulumi/gcp/container/cluster.js";
import { NodePool } from "@pulumi/gcp/container/nodePool.js";
import { IAMMember } from "@pulumi/gcp/projects/iammember.js";
import * as pulumi from "@pulumi/pulumi";
import type { z } from "zod";
import { checked } from "../common/fields.js";
import { enableApis, serviceAccount } from "../common/google.js";
import { gkeKubeconfig } from "./kubeconfig.js";
import { gkeClusterSchema, regionOf, type GkeSettings } from "./schema.js";

export type GkeClusterArgs = z.input<typeof gkeClusterSchema>;

const effects = { NoSchedule: "NO_SCHEDULE", PreferNoSchedule: "PREFER_NO_SCHEDULE", NoExecute: "NO_EXECUTE" };

/** Enough to write logs and metrics, and to pull the project's images. The default account may edit the project. */
const nodeRoles = ["container.defaultNodeServiceAccount", "artifactregistry.reader"];

interface Vpc {
  network: pulumi.Input<string>;
  subnetwork: pulumi.Input<string>;
  ready: pulumi.Resource[];
}

/** A GKE cluster with private nodes, autoscaled node pools and Workload Identity. */
export class GkeCluster extends pulumi.ComponentResource {
  readonly cluster: Cluster;
  readonly kubeconfig: pulumi.Output<string>;
  readonly workloadPool: string;
  readonly nodeServiceAccount: pulumi.Output<string>;

  constructor(name: string, args: GkeClusterArgs, options?: pulumi.ComponentResourceOptions) {
    const settings = checked(`GkeCluster "${name}"`, gkeClusterSchema, args);
    super("stackyard:gke:Cluster", name, {}, options);
    const { project, location, protect } = settings;
    // The pools too: a destroy deletes them before it meets the cluster's own protection.
    const kept = { parent: this, protect: protect || undefined };
    this.workloadPool = `${project}.svc.id.goog`;

    const apis = enableApis(name, project, ["compute", "container", "iam"], this);
    const { ready, ...vpc } = this.vpc(name, settings, apis);
    const suffix = createHash("sha256").update(`${location}/${settings.name}`).digest("hex").slice(0, 6);
    const account = serviceAccount(
      name,
      { project, prefix: `gke-${settings.name}`, suffix, displayName: `Nodes of GKE cluster ${settings.name}` },
      { parent: this, dependsOn: apis },
    );
    const grants = nodeRoles.map(
      (role) =>
        new IAMMember(`${name}-${role}`, { project, role: `roles/${role}`, member: account.member }, { parent: this }),
    );
    const everyNode = {
      serviceAccount: account.email,
      oauthScopes: ["https://www.googleapis.com/auth/cloud-platform"],
      workloadMetadataConfig: { mode: "GKE_METADATA" },
      shieldedInstanceConfig: { enableSecureBoot: true, enableIntegrityMonitoring: true },
    };

    this.cluster = new Cluster(
      name,
      {
        name: settings.name,
        project,
        location,
        // A zonal cluster has nodes in its own zone anyway, and the provider refuses it in this list.
        nodeLocations: settings.zones?.filter((zone) => zone !== location),
        releaseChannel: { channel: settings.releaseChannel },
        minMasterVersion: settings.minVersion,
        maintenancePolicy: { dailyMaintenanceWindow: { startTime: settings.maintenanceStart } },
        ...vpc,
        networkingMode: "VPC_NATIVE",
        ipAllocationPolicy: { clusterIpv4CidrBlock: settings.podCidr, servicesIpv4CidrBlock: settings.serviceCidr },
        // Dataplane V2, which enforces NetworkPolicy.
        datapathProvider: "ADVANCED_DATAPATH",
        privateClusterConfig: { enablePrivateNodes: true, enablePrivateEndpoint: false },
        masterAuthorizedNetworksConfig: {
          cidrBlocks: [...new Set(settings.apiFrom)].map((cidrBlock) => ({ cidrBlock })),
          gcpPublicCidrsAccessEnabled: false,
        },
        masterAuth: { clientCertificateConfig: { issueClientCertificate: false } },
        workloadIdentityConfig: { workloadPool: this.workloadPool },
        enableShieldedNodes: true,
        removeDefaultNodePool: true,
        initialNodeCount: 1,
        nodeConfig: everyNode,
        resourceLabels: settings.labels,
        deletionProtection: protect,
      },
      // `nodeConfig` describes the first pool, which is removed at once. A refresh reads another pool's into it.
      { ...kept, dependsOn: [...apis, ...grants, ...ready], ignoreChanges: ["nodeConfig"] },
    );

    const pools = settings.nodePools.map(
      (pool) =>
        new NodePool(
          `${name}-${pool.name}`,
          {
            name: pool.name,
            project,
            location,
            cluster: this.cluster.name,
            // A change to it replaces the pool, so it does not follow the floor.
            initialNodeCount: 1,
            autoscaling: { minNodeCount: pool.minPerZone, maxNodeCount: pool.maxPerZone },
            management: { autoRepair: true, autoUpgrade: true },
            upgradeSettings: { maxSurge: 1, maxUnavailable: 0 },
            nodeConfig: {
              ...everyNode,
              machineType: pool.machineType,
              diskSizeGb: pool.diskGb,
              spot: pool.spot,
              labels: pool.labels,
              taints: pool.taints.map(({ key, value = "", effect }) => ({ key, value, effect: effects[effect] })),
            },
          },
          // Resizing a pool by hand rewrites its initial count.
          { ...kept, ignoreChanges: ["initialNodeCount"] },
        ),
    );

    const { endpoint, masterAuth } = this.cluster;
    // Through the pools, so that whatever uses the kubeconfig waits for nodes.
    const parts = pulumi.output({
      endpoint,
      authority: masterAuth.clusterCaCertificate,
      pools: pools.map((pool) => pool.id),
    });
    this.kubeconfig = pulumi.secret(parts.apply((known) => gkeKubeconfig({ ...known, name: settings.name })));
    this.nodeServiceAccount = account.email;
    this.registerOutputs({ kubeconfig: this.kubeconfig });
  }

  private vpc(name: string, settings: GkeSettings, apis: pulumi.Resource[]): Vpc {
    if (settings.network) return { network: settings.network.name, subnetwork: settings.network.subnetwork, ready: [] };
    const child = { parent: this };
    const region = regionOf(settings.location);
    const own = { name: `gke-${settings.name}`, project: settings.project };
    const network = new Network(name, { ...own, autoCreateSubnetworks: false }, { ...child, dependsOn: apis });
    const regional = { ...own, region, network: network.id };
    const subnet = new Subnetwork(
      name,
      { ...regional, ipCidrRange: settings.nodeCidr, privateIpGoogleAccess: true },
      child,
    );
    const router = new Router(name, regional, child);
    // Private nodes reach the Internet, and so most registries, only through this.
    const nat = new RouterNat(
      name,
      {
        ...own,
        region,
        router: router.name,
        natIpAllocateOption: "AUTO_ONLY",
        sourceSubnetworkIpRangesToNat: "ALL_SUBNETWORKS_ALL_IP_RANGES",
      },
      child,
    );
    return { network: network.id, subnetwork: subnet.id, ready: [nat] };
  }
}
