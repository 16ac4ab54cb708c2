import { z } from "zod";
import { gcpProject, image, matching, port, protect, rules, slug, text, variableName } from "../common/fields.js";

/** The port of the proxy's health checks. It is not the default, 9090, because applications often use that. */
export const healthPort = 9801;

/** The variables that the program sets itself. */
const provided = ["PGHOST", "PGPORT", "PGDATABASE", "PGUSER", "PGPASSWORD", "PGSSLMODE", "DATABASE_URL"];

export const variables = z.record(variableName, text).superRefine(
  rules((values, refuse) => {
    for (const name of provided) {
      if (name in values) refuse([name], "is set from the database");
    }
  }),
);

const identifier = matching(/^[a-z_][a-z0-9_]{0,62}$/, "lower-case letters, digits and _");
const command = z.array(text).min(1);

const database = z.object({
  version: z.int().min(14).max(99).describe("The PostgreSQL major version"),
  tier: matching(/^db-[a-zA-Z0-9-]+$/, "a tier such as db-custom-2-7680")
    .default("db-custom-2-7680")
    .describe("The machine. It decides the edition"),
  highAvailability: z.boolean().default(true).describe("Keep a standby in another zone"),
  name: identifier
    .refine((name) => !/^(postgres|template[01]|cloudsql.*)$/.test(name), "is a database of the system's")
    .default("app")
    .describe("The database to make"),
  login: z.enum(["password", "iam"]).default("password").describe("A generated password, or the service account"),
  privateNetwork: matching(/^projects\/[^/]+\/global\/networks\/[^/]+$/, "projects/<project>/global/networks/<name>")
    .optional()
    .describe("A VPC with private services access. The instance then has no public address"),
  retainedBackups: z.int().min(8).max(365).default(14).describe("How many daily backups to keep"),
  flags: z
    .record(matching(/^[a-z][a-z0-9_.]*$/, "a flag's name"), z.string())
    .refine((flags) => !("cloudsql.iam_authentication" in flags), "cloudsql.iam_authentication is set from login")
    .default({})
    .describe("Database flags"),
});

const app = z.object({
  image: image.describe("The application's image"),
  command: command.optional().describe("By default, the image's"),
  port: port.optional().describe("Gives the application a Service and a readiness probe"),
  healthPath: z.string().startsWith("/").optional().describe("Probe by HTTP. By default, by connecting"),
  replicas: z.int().min(0).max(1000).default(2),
  env: variables.default({}).describe("For the application and the migration"),
  cpu: matching(/^(\d+m|\d+(\.\d{1,3})?)$/, 'an amount such as "250m"')
    .default("100m")
    .describe("The request"),
  memory: matching(/^[1-9]\d*(Mi|Gi)$/, "an amount such as 512Mi")
    .default("512Mi")
    .describe("The request and the limit"),
  runAsUser: z.int().min(1).max(2147483647).default(65532).describe("The user ID. Never root"),
});

const migration = z.object({
  command: command.describe("The whole command: it takes the place of the image's entry point"),
  image: image.optional().describe("By default, the application's"),
  retries: z.int().min(0).max(10).default(0).describe("More tries, each in a new pod"),
  timeoutSeconds: z.int().min(30).max(86400).default(1800).describe("For all tries together"),
});

export const proxySchema = z.object({
  sidecar: z.enum(["native", "tombstone"]).default("native").describe("tombstone is for Kubernetes before 1.29"),
  port: port.min(1024).default(5432).describe("Where the database answers, on 127.0.0.1"),
  image: image.default("gcr.io/cloud-sql-connectors/cloud-sql-proxy:2.25.3"),
  shellImage: image.default("busybox:1.37.0-musl").describe("A static BusyBox, which lends the tombstone form a shell"),
});

export const cloudSqlAppSchema = z
  .object({
    name: slug(40).describe("Of the application, and the start of the instance's name"),
    namespace: slug(63).optional().describe("One that exists. By default, a new one called `name`"),
    project: gcpProject,
    region: matching(/^[a-z]+-[a-z]+\d+$/, "a region such as europe-west1").describe("The instance's region"),
    database: database.describe("The PostgreSQL instance"),
    app: app.describe("The Deployment"),
    migration: migration.optional().describe("A Job that must succeed before the Deployment changes"),
    proxy: proxySchema.prefault({}).describe("The Cloud SQL Auth Proxy"),
    identity: z.enum(["workload", "key"]).default("workload").describe("key is for a cluster outside GKE"),
    clusterProject: gcpProject.optional().describe("The GKE cluster's project, if it is not `project`"),
    keyVersion: z.int().min(0).default(0).describe("Raise it to replace the key"),
    protect,
  })
  .superRefine(
    rules(({ app, proxy, identity, clusterProject, keyVersion }, refuse) => {
      if (proxy.port === healthPort) refuse(["proxy", "port"], "is the port of the proxy's health checks");
      if (app.port === proxy.port || app.port === healthPort) refuse(["app", "port"], "is a port of the proxy's");
      if (app.healthPath && !app.port) refuse(["app", "healthPath"], "needs port");
      if (identity === "key" && clusterProject) refuse(["clusterProject"], "is only for the identity workload");
      if (identity !== "key" && keyVersion > 0) refuse(["keyVersion"], "is only for the identity key");
    }),
  );

export type AppSettings = z.output<typeof cloudSqlAppSchema>;
