import { hash } from "node:crypto";
import { Secret } from "@pulumi/kubernetes/core/v1/secret.js";
import { Release } from "@pulumi/kubernetes/helm/v3/release.js";
import * as pulumi from "@pulumi/pulumi";
import type { z } from "zod";
import { checked } from "../common/fields.js";
import { protectedChild } from "../common/protection.js";
import { hetznerAddonsSchema, type AddonSettings } from "./schema.js";

export interface HetznerAddonsArgs extends Omit<z.input<typeof hetznerAddonsSchema>, "network"> {
  token: pulumi.Input<string>;
  network?: pulumi.Input<string>;
  /** Refuse to uninstall the charts. @default false */
  protect?: boolean;
}

const namespace = "kube-system";

/** Hetzner's cloud controller manager and CSI driver. Give it the cluster's provider. */
export class HetznerAddons extends pulumi.ComponentResource {
  readonly storageClass = "hcloud-volumes";

  constructor(name: string, args: HetznerAddonsArgs, options: pulumi.ComponentResourceOptions) {
    // The network's ID may not be known yet. The check only needs to know that there is one, so it gets a placeholder.
    const network = args.network && "placeholder";
    const settings = checked(`HetznerAddons "${name}"`, hetznerAddonsSchema, { ...args, network });
    super("stackyard:hetzner:Addons", name, {}, options);

    const stringData = pulumi.secret({ token: args.token, network: args.network ?? "" });
    // Both charts read this Secret by default.
    const secret = new Secret(name, { metadata: { name: "hcloud", namespace }, stringData }, { parent: this });
    // A pod reads the token once, so a new token must start new pods.
    const checksum = pulumi.jsonStringify(stringData).apply((text) => hash("sha256", text));
    const podAnnotations = { "checksum/hcloud": checksum };

    const common = { namespace, repositoryOpts: { repo: settings.chartRepository }, maxHistory: 10 };
    const install = (chart: string, version: string, values: object, after: pulumi.Resource): Release => {
      const releaseOptions = { ...protectedChild(this, args.protect), dependsOn: [secret, after] };
      return new Release(`${name}-${chart}`, { ...common, name: chart, chart, version, values }, releaseOptions);
    };

    const managerValues = { ...ccmValues(settings), podAnnotations };
    const ccm = install("hcloud-cloud-controller-manager", settings.ccmVersion, managerValues, secret);
    // Until the manager has initialised a node, its taint keeps the CSI controller off it.
    install("hcloud-csi", settings.csiVersion, csiValues(settings, this.storageClass, podAnnotations), ccm);
    this.registerOutputs({ storageClass: this.storageClass });
  }
}

/** Flags and variables must be strings: the chart would print `false` or `0` as a bare flag, which means true. */
function ccmValues({ network, podCidr, routes, addressFamily }: AddonSettings): object {
  return {
    args: { "secure-port": "11258" },
    env: {
      HCLOUD_INSTANCES_ADDRESS_FAMILY: { value: addressFamily },
      HCLOUD_NETWORK_ROUTES_ENABLED: { value: String(routes) },
    },
    // From these the chart makes --cluster-cidr and --allocate-node-cidrs.
    networking: network ? { enabled: true, clusterCIDR: podCidr } : { enabled: false },
  };
}

function csiValues(settings: AddonSettings, storageClass: string, podAnnotations: object): object {
  const { kubeletDir, serviceMonitor, defaultStorageClass, reclaimPolicy } = settings;
  const tolerated = ["CriticalAddonsOnly", "node-role.kubernetes.io/master", "node-role.kubernetes.io/control-plane"];
  const dropped = ["go_.*", "grpc_server_.*"];
  return {
    controller: {
      hcloudToken: { existingSecret: { name: "hcloud", key: "token" } },
      tolerations: tolerated.map((key) => ({ key, operator: "Exists" })),
      podAnnotations,
    },
    // No `tolerations`: the chart's default tolerates everything, and any value replaces it.
    node: { kubeletDir },
    storageClasses: [{ name: storageClass, defaultStorageClass, reclaimPolicy }],
    // The chart's own monitors, whose selectors match its Services.
    metrics: {
      enabled: serviceMonitor !== undefined,
      serviceMonitor: {
        enabled: serviceMonitor !== undefined,
        labels: serviceMonitor?.labels ?? {},
        honorLabels: true,
        metricRelabelings: dropped.map((regex) => ({ action: "drop", sourceLabels: ["__name__"], regex })),
      },
    },
  };
}
