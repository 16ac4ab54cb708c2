import { hash } from "node:crypto";
import { Cluster } from "@pulumi/gcp/container/cluster.js";
import { NodePool, type NodePoolArgs } from "@pulumi/gcp/container/nodePool.js";
import { IAMMember } from "@pulumi/gcp/projects/iammember.js";
import type { Account } from "@pulumi/gcp/serviceaccount/account.js";
import type { container } from "@pulumi/gcp/types/input.js";
import * as pulumi from "@pulumi/pulumi";
import type { z } from "zod";
import { checked } from "../common/fields.js";
import { enableApis, serviceAccount } from "../common/google.js";
import { protectedChild } from "../common/protection.js";
import { gkeKubeconfig } from "./kubeconfig.js";
import { vpcFor } from "./network.js";
import { gkeClusterSchema, type GkeSettings } from "./schema.js";

export type GkeClusterArgs = z.input<typeof gkeClusterSchema>;

const effects = { NoSchedule: "NO_SCHEDULE", PreferNoSchedule: "PREFER_NO_SCHEDULE", NoExecute: "NO_EXECUTE" };

/** These roles let nodes write logs and metrics, and pull images. Google's default account could edit the project. */
const nodeRoles = ["container.defaultNodeServiceAccount", "artifactregistry.reader"];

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
    // The pools are protected too, since a destroy deletes them before it reaches the cluster.
    const protection = protectedChild(this, protect);
    this.workloadPool = `${project}.svc.id.goog`;

    const apis = enableApis(name, project, ["compute", "container", "iam"], this);
    const vpc = vpcFor(name, settings, apis, this);
    const { account, grants } = createNodeAccount(name, settings, apis, this);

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
        network: vpc.network,
        subnetwork: vpc.subnetwork,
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
        nodeConfig: commonNodeConfig(account),
        resourceLabels: settings.labels,
        deletionProtection: protect,
      },
      // `nodeConfig` describes only the default pool, which is removed at once. A refresh fills it from another pool.
      { ...protection, dependsOn: [...apis, ...grants, ...vpc.ready], ignoreChanges: ["nodeConfig"] },
    );

    // Resizing a pool by hand changes its initial count, and setting that back would replace the pool.
    const poolOptions = { ...protection, ignoreChanges: ["initialNodeCount"] };
    const pools = settings.nodePools.map((pool) => {
      const place = { project, location, cluster: this.cluster.name };
      return new NodePool(`${name}-${pool.name}`, { ...place, ...poolArgs(pool, account) }, poolOptions);
    });

    // The kubeconfig depends on the pools, so that whatever uses it waits until there are nodes.
    const parts = pulumi.output({
      endpoint: this.cluster.endpoint,
      authority: this.cluster.masterAuth.clusterCaCertificate,
      pools: pools.map((pool) => pool.id),
    });
    this.kubeconfig = pulumi.secret(parts.apply((known) => gkeKubeconfig({ ...known, name: settings.name })));
    this.nodeServiceAccount = account.email;
    this.registerOutputs({ kubeconfig: this.kubeconfig });
  }
}

/** The service account that the nodes run as, and its roles. */
function createNodeAccount(
  name: string,
  settings: GkeSettings,
  apis: pulumi.Resource[],
  parent: pulumi.Resource,
): { account: Account; grants: IAMMember[] } {
  const { project, location } = settings;
  const suffix = hash("sha256", `${location}/${settings.name}`).slice(0, 6);
  const account = serviceAccount(
    name,
    { project, prefix: `gke-${settings.name}`, suffix, displayName: `Nodes of GKE cluster ${settings.name}` },
    { parent, dependsOn: apis },
  );
  const grants = nodeRoles.map(
    (role) => new IAMMember(`${name}-${role}`, { project, role: `roles/${role}`, member: account.member }, { parent }),
  );
  return { account, grants };
}

function commonNodeConfig(account: Account): container.NodePoolNodeConfig {
  return {
    serviceAccount: account.email,
    oauthScopes: ["https://www.googleapis.com/auth/cloud-platform"],
    workloadMetadataConfig: { mode: "GKE_METADATA" },
    shieldedInstanceConfig: { enableSecureBoot: true, enableIntegrityMonitoring: true },
  };
}

function poolArgs(pool: GkeSettings["nodePools"][number], account: Account): Omit<NodePoolArgs, "cluster"> {
  return {
    name: pool.name,
    // This is not `minPerZone`, because a change to the initial count replaces the pool.
    initialNodeCount: 1,
    autoscaling: { minNodeCount: pool.minPerZone, maxNodeCount: pool.maxPerZone },
    management: { autoRepair: true, autoUpgrade: true },
    upgradeSettings: { maxSurge: 1, maxUnavailable: 0 },
    nodeConfig: {
      ...commonNodeConfig(account),
      machineType: pool.machineType,
      diskSizeGb: pool.diskGb,
      spot: pool.spot,
      labels: pool.labels,
      taints: pool.taints.map(({ key, value = "", effect }) => ({ key, value, effect: effects[effect] })),
    },
  };
}
