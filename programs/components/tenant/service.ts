import { CustomResource } from "@pulumi/kubernetes/apiextensions/customResource.js";
import { Deployment } from "@pulumi/kubernetes/apps/v1/deployment.js";
import { Namespace } from "@pulumi/kubernetes/core/v1/namespace.js";
import { Service } from "@pulumi/kubernetes/core/v1/service.js";
import { Ingress } from "@pulumi/kubernetes/networking/v1/ingress.js";
import type { meta } from "@pulumi/kubernetes/types/input.js";
import * as pulumi from "@pulumi/pulumi";
import { TenantCredentials } from "./credentials.js";
import type { TenantSpec } from "./schema.js";
import { externalSecretSpec, ingressSpec, rolloutStrategy, selectorOf, workloadSpec } from "./specs.js";

export interface TenantServiceArgs extends TenantSpec {
  /** Required, so that no object can land on the host's own cluster. Give it `enableSecretMutable`. */
  provider: pulumi.ProviderResource;
  secrets?: Record<string, pulumi.Input<string>>;
  namespaceAnnotations?: Record<string, string>;
}

const applyAnnotations = {
  // The health gate decides readiness. The provider's own wait takes ten minutes over a crash loop.
  "pulumi.com/skipAwait": "true",
  // A `kubectl scale` or `set image` during an incident must not block the next deployment, or a rollback.
  "pulumi.com/patchForce": "true",
};

/** One tenant's namespace and everything in it. */
export class TenantService extends pulumi.ComponentResource {
  readonly namespace: pulumi.Output<string>;
  /** The Service's address inside the cluster. */
  readonly service: pulumi.Output<string>;
  readonly credentials: pulumi.Output<Record<string, string>>;

  constructor(resourceName: string, args: TenantServiceArgs, options?: pulumi.ComponentResourceOptions) {
    super("stackyard:tenant:Service", resourceName, {}, options);
    const { name, provider, rollout, ingress, externalSecret } = args;
    if (!provider) throw new Error(`TenantService "${resourceName}" needs a Kubernetes provider`);
    const child = { parent: this, provider };
    const labels = {
      ...selectorOf(args),
      "app.kubernetes.io/instance": args.tenant,
      "app.kubernetes.io/managed-by": "stackyard",
    };

    const namespace = new Namespace(
      resourceName,
      { metadata: { name: args.namespace ?? args.tenant, labels, annotations: args.namespaceAnnotations } },
      child,
    );
    this.namespace = namespace.metadata.name;
    const metadata = (objectName: string, annotations?: Record<string, string>): meta.v1.ObjectMeta => ({
      name: objectName,
      namespace: this.namespace,
      labels,
      annotations: { ...annotations, ...applyAnnotations },
    });

    const names = [`${name}-credentials`];
    const credentials = new TenantCredentials(
      resourceName,
      {
        metadata: metadata(`${name}-credentials`),
        generated: args.credentials,
        supplied: args.secrets ?? {},
        provider,
      },
      { parent: this },
    );
    this.credentials = credentials.values;
    const dependsOn: pulumi.Resource[] = [credentials.secret];

    if (externalSecret) {
      const target = `${name}-external`;
      const type = { apiVersion: `external-secrets.io/${externalSecret.version}`, kind: "ExternalSecret" };
      const aliases = ["v1", "v1beta1"]
        .filter((version) => version !== externalSecret.version)
        .map((version) => ({ type: `kubernetes:external-secrets.io/${version}:ExternalSecret` }));
      const object = { ...type, metadata: metadata(target), spec: externalSecretSpec(target, externalSecret) };
      dependsOn.push(new CustomResource(resourceName, object, { ...child, aliases }));
      names.push(target);
    }

    const blueGreen = rollout?.strategy === "blueGreen";
    const ports = [{ name: "http", port: 80, targetPort: "http", protocol: "TCP" }];
    // Pulumi does not see the key that Argo adds to a selector. This makes a change of strategy write the selector anew.
    const strategy = { "stackyard.dev/strategy": rollout?.strategy ?? "deployment" };
    const services = (blueGreen ? ["", "-preview"] : [""]).map(
      (suffix) =>
        new Service(
          `${resourceName}/${name}${suffix}`,
          { metadata: metadata(name + suffix, strategy), spec: { selector: selectorOf(args), ports } },
          // Argo switches versions by rewriting the selector. Putting ours back would send traffic to both.
          { ...child, ignoreChanges: blueGreen ? ["spec.selector"] : undefined },
        ),
    );
    this.service = pulumi.interpolate`${name}.${this.namespace}.svc`;

    const spec = workloadSpec(args, { names, checksum: credentials.checksum });
    if (rollout) {
      const type = { apiVersion: "argoproj.io/v1alpha1", kind: "Rollout" };
      const object = { ...type, metadata: metadata(name), spec: { ...spec, strategy: rolloutStrategy(name, rollout) } };
      new CustomResource(resourceName, object, { ...child, dependsOn: [...dependsOn, ...services] });
    } else {
      new Deployment(resourceName, { metadata: metadata(name), spec }, { ...child, dependsOn });
    }

    if (ingress) {
      const object = { metadata: metadata(name, ingress.annotations), spec: ingressSpec(name, ingress) };
      new Ingress(resourceName, object, { ...child, dependsOn: services });
    }
    this.registerOutputs({ namespace: this.namespace, service: this.service });
  }
}
