import { IAMMember } from "@pulumi/gcp/serviceaccount/iammember.js";
import { Key } from "@pulumi/gcp/serviceaccount/key.js";
import { Deployment } from "@pulumi/kubernetes/apps/v1/deployment.js";
import { Job } from "@pulumi/kubernetes/batch/v1/job.js";
import { Namespace } from "@pulumi/kubernetes/core/v1/namespace.js";
import { Secret } from "@pulumi/kubernetes/core/v1/secret.js";
import { Service } from "@pulumi/kubernetes/core/v1/service.js";
import { ServiceAccount } from "@pulumi/kubernetes/core/v1/serviceAccount.js";
import type { core } from "@pulumi/kubernetes/types/input.js";
import * as pulumi from "@pulumi/pulumi";
import type { z } from "zod";
import { checked } from "../common/fields.js";
import { createPostgres, type Postgres } from "./database.js";
import { jobWithProxy, unprivileged, withProxy, type PodParts, type ProxyOptions } from "./pod.js";
import { cloudSqlAppSchema, type AppSettings } from "./schema.js";

export interface CloudSqlAppArgs extends z.input<typeof cloudSqlAppSchema> {
  /** Secret environment variables, for the application and the migration. */
  secrets?: Record<string, pulumi.Input<string>>;
}

interface Identity {
  serviceAccountName: pulumi.Output<string>;
  keySecret?: pulumi.Output<string>;
  ready: pulumi.Resource[];
}

/** A PostgreSQL instance, a migration Job, and then a Deployment. Give it the cluster's provider. */
export class CloudSqlApp extends pulumi.ComponentResource {
  readonly namespace: pulumi.Output<string>;
  readonly postgres: Postgres;
  readonly deployment: Deployment;
  readonly service: Service | undefined;

  constructor(name: string, args: CloudSqlAppArgs, options: pulumi.ComponentResourceOptions) {
    const settings = checked(`CloudSqlApp "${name}"`, cloudSqlAppSchema, args);
    super("stackyard:cloudsql:App", name, {}, options);
    const child = { parent: this };
    const kept = { ...child, protect: settings.protect || undefined };
    const { app, migration, database } = settings;
    const postgres = (this.postgres = createPostgres(name, settings, this));
    const namespace = (this.namespace = pulumi.output(
      settings.namespace ?? new Namespace(name, { metadata: { name: settings.name } }, kept).metadata.name,
    ));
    const { serviceAccountName, keySecret, ready } = this.identity(name, settings);
    ready.push(...postgres.ready);

    // Pulumi names the Secrets, and makes a new one for new data, which starts new pods.
    const stringData = pulumi.secret({ ...args.secrets, ...connectionVariables(settings, postgres) });
    const environment = new Secret(`${name}-env`, { metadata: { namespace }, stringData }, child);
    const container = {
      image: app.image,
      env: Object.entries(app.env).map(([variable, value]) => ({ name: variable, value })),
      envFrom: [{ secretRef: { name: environment.metadata.name } }],
      resources: { requests: { cpu: app.cpu, memory: app.memory }, limits: { memory: app.memory } },
      securityContext: { ...unprivileged, runAsUser: app.runAsUser },
    };
    const proxy: ProxyOptions = {
      ...settings.proxy,
      connectionName: postgres.instance.connectionName,
      privateIp: database.privateNetwork !== undefined,
      iamLogin: database.login === "iam",
      keySecret,
    };
    const labels = (part: string): Record<string, string> => ({
      "app.kubernetes.io/name": settings.name,
      "app.kubernetes.io/component": part,
    });
    const template = (part: string, pod: PodParts): core.v1.PodTemplateSpec => ({
      metadata: { labels: labels(part), annotations: { "kubectl.kubernetes.io/default-container": part } },
      spec: {
        ...pod,
        serviceAccountName,
        automountServiceAccountToken: false,
        securityContext: { seccompProfile: { type: "RuntimeDefault" } },
      },
    });

    if (migration) {
      const main = { ...container, name: "migration", image: migration.image ?? app.image, command: migration.command };
      const job = new Job(
        `${name}-migration`,
        {
          // A failed Job never runs again by itself, so the next `up` must replace it.
          metadata: { namespace, labels: labels("migration"), annotations: { "pulumi.com/replaceUnready": "true" } },
          // No TTL: a refresh would find the finished Job gone, and every `up` would migrate again.
          spec: {
            backoffLimit: migration.retries,
            activeDeadlineSeconds: migration.timeoutSeconds,
            template: template("migration", jobWithProxy(main, proxy)),
          },
        },
        {
          ...child,
          dependsOn: [...ready],
          replaceOnChanges: ["spec"],
          customTimeouts: { create: `${migration.timeoutSeconds + 60}s` },
        },
      );
      ready.push(job);
    }

    const metadata = { name: settings.name, namespace, labels: labels("app") };
    if (app.port) {
      const spec = { selector: labels("app"), ports: [{ name: "app", port: app.port, targetPort: "app" }] };
      // It comes before the Deployment, so it cannot wait for pods.
      const annotations = { "pulumi.com/skipAwait": "true" };
      ready.push((this.service = new Service(name, { metadata: { ...metadata, annotations }, spec }, child)));
    }
    const probe = app.healthPath ? { httpGet: { path: app.healthPath, port: "app" } } : { tcpSocket: { port: "app" } };
    const serving = app.port ? { ports: [{ name: "app", containerPort: app.port }], readinessProbe: probe } : {};
    const pod = withProxy({ ...container, name: "app", command: app.command, ...serving }, proxy);
    this.deployment = new Deployment(
      name,
      {
        metadata,
        spec: { replicas: app.replicas, selector: { matchLabels: labels("app") }, template: template("app", pod) },
      },
      // It depends on all the rest, so a destroy meets its protection before anything is deleted.
      { ...kept, dependsOn: ready },
    );
    this.registerOutputs({ namespace });
  }

  private identity(name: string, settings: AppSettings): Identity {
    const [child, { namespace }, { account }] = [{ parent: this }, this, this.postgres];
    const annotations =
      settings.identity === "workload" ? { "iam.gke.io/gcp-service-account": account.email } : undefined;
    const own = new ServiceAccount(name, { metadata: { name: settings.name, namespace, annotations } }, child);
    const serviceAccountName = own.metadata.name;
    if (settings.identity === "workload") {
      const pool = `${settings.clusterProject ?? settings.project}.svc.id.goog`;
      const member = `serviceAccount:${pool}[${settings.namespace ?? settings.name}/${settings.name}]`;
      const grant = { serviceAccountId: account.name, role: "roles/iam.workloadIdentityUser", member };
      return { serviceAccountName, ready: [new IAMMember(name, grant, child)] };
    }
    const key = new Key(
      name,
      { serviceAccountId: account.name, keepers: { version: String(settings.keyVersion) } },
      child,
    );
    // Google hands the key over in base64, which is what `data` holds.
    const data = pulumi.secret({ "credentials.json": key.privateKey });
    const secret = new Secret(`${name}-key`, { metadata: { namespace }, data }, child);
    return { serviceAccountName, keySecret: secret.metadata.name, ready: [] };
  }
}

function connectionVariables(
  { proxy, database }: AppSettings,
  { user, password }: Postgres,
): Record<string, pulumi.Input<string>> {
  const login = pulumi
    .output(password ? [user, password] : [user])
    .apply((parts) => parts.map(encodeURIComponent).join(":"));
  return {
    PGHOST: "127.0.0.1",
    PGPORT: String(proxy.port),
    PGDATABASE: database.name,
    PGUSER: user,
    ...(password && { PGPASSWORD: password }),
    // The proxy encrypts what leaves the pod, and takes no TLS from inside it.
    PGSSLMODE: "disable",
    DATABASE_URL: pulumi.interpolate`postgresql://${login}@127.0.0.1:${proxy.port}/${database.name}?sslmode=disable`,
  };
}
