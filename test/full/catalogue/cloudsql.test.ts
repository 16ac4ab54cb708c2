import { expect, test } from "vitest";
import app from "../../../catalogue/programs/cloudsql-app.js";
import type { Props } from "./support/clouds.js";
import { declare, type Run } from "./support/mocks.js";

const podOf = (run: Run, type: string) => run.one(type).inputs.spec.template.spec;
const names = (containers: Props[]) => containers.map(({ name }) => name);
const grants = (run: Run) => Object.fromEntries(run.all("IAMMember").map(({ inputs }) => [inputs.role, inputs]));

test("by default there is no key: the pods' account may act as one that reaches this instance alone", async () => {
  const run = await declare(app);
  const [account, instance] = [run.one("Account").state, run.one("DatabaseInstance").inputs];
  expect(run.all("Key")).toEqual([]);
  expect(Object.keys(grants(run)).sort()).toEqual(["roles/cloudsql.client", "roles/iam.workloadIdentityUser"]);
  expect(grants(run)["roles/cloudsql.client"]).toMatchObject({
    project: "acme-platform",
    member: account.member,
    condition: { expression: expect.stringContaining(`== 'projects/acme-platform/instances/${instance.name}'`) },
  });
  expect(grants(run)["roles/iam.workloadIdentityUser"]).toMatchObject({
    serviceAccountId: account.name,
    member: "serviceAccount:acme-platform.svc.id.goog[shop/shop]",
  });
  expect(run.one("ServiceAccount").inputs.metadata).toEqual({
    name: "shop",
    namespace: "shop",
    annotations: { "iam.gke.io/gcp-service-account": account.email },
  });
  for (const type of ["Job", "Deployment"]) expect(podOf(run, type).serviceAccountName).toBe("shop");
});

test("the instance is backed up, closed to all but the proxy, and of the edition that its tier needs", async () => {
  const { settings, databaseVersion } = (await declare(app)).one("DatabaseInstance").inputs;
  expect(databaseVersion).toBe("POSTGRES_17");
  expect(settings).toMatchObject({
    edition: "ENTERPRISE",
    connectorEnforcement: "REQUIRED",
    backupConfiguration: { enabled: true },
  });
  expect(settings.ipConfiguration).toEqual({ ipv4Enabled: true, sslMode: "ENCRYPTED_ONLY" });

  const privateNetwork = "projects/acme-platform/global/networks/prod";
  const run = await declare(app, {
    inputs: { database: { version: 17, tier: "db-perf-optimized-N-2", privateNetwork } },
  });
  expect(run.one("DatabaseInstance").inputs.settings).toMatchObject({
    edition: "ENTERPRISE_PLUS",
    ipConfiguration: { ipv4Enabled: false, privateNetwork },
  });
  expect(podOf(run, "Deployment").initContainers[0].args).toContain("--private-ip");
});

test.each([
  ["db-custom-2-7680", 8, 7],
  ["db-custom-2-7680", 30, 7],
  ["db-perf-optimized-N-2", 8, 7],
  ["db-perf-optimized-N-2", undefined, 13],
  ["db-perf-optimized-N-2", 30, 14],
])("%s with retainedBackups %s keeps %i days of logs", async (tier, retainedBackups, days) => {
  const run = await declare(app, { inputs: { database: { version: 17, tier, retainedBackups } } });
  expect(run.one("DatabaseInstance").inputs.settings.backupConfiguration.transactionLogRetentionDays).toBe(days);
});

test("the migration waits for the database and its grants, and the Deployment for the migration", async () => {
  const run = await declare(app);
  for (const earlier of [...run.all("IAMMember"), run.one("User"), run.one("Database")]) {
    expect(run.waits(run.one("Job"), earlier), earlier.urn).toBe(true);
  }
  expect(run.waits(run.one("Deployment"), run.one("Job"))).toBe(true);
  const without = await declare(app, { inputs: { migration: undefined } });
  expect(without.all("Job")).toEqual([]);
  expect(without.waits(without.one("Deployment"), without.one("User"))).toBe(true);
});

test("the proxy is a native sidecar that must have started before the main container does", async () => {
  const run = await declare(app, { inputs: { proxy: { port: 6432 } } });
  for (const type of ["Job", "Deployment"]) {
    const { initContainers, containers } = podOf(run, type);
    expect(containers).toHaveLength(1);
    expect(initContainers).toMatchObject([
      {
        image: "gcr.io/cloud-sql-connectors/cloud-sql-proxy:2.25.3",
        restartPolicy: "Always",
        startupProbe: { httpGet: { path: "/startup", port: 9801 } },
        resources: { requests: { cpu: "50m" } },
        args: expect.arrayContaining([
          "--port=6432",
          "--http-address=0.0.0.0",
          "--http-port=9801",
          run.outputs.connectionName,
        ]),
      },
    ]);
  }
  expect(podOf(run, "Job").restartPolicy).toBe("Never");
  expect(run.one("Secret").inputs.stringData.DATABASE_URL).toContain("@127.0.0.1:6432/app");
});

test("the tombstone form uses nothing that an older cluster lacks", async () => {
  const run = await declare(app, { inputs: { proxy: { sidecar: "tombstone" } } });
  const [job, deployment] = [podOf(run, "Job"), podOf(run, "Deployment")];
  expect(JSON.stringify([job, deployment])).not.toContain('"Always"');
  expect(job.restartPolicy).toBe("Never");
  expect(job.containers.map(({ command }: Props) => command[0])).toEqual(["/tombstone/busybox", "/tombstone/busybox"]);
  expect(names(deployment.containers)).toEqual(["cloud-sql-proxy", "app"]);
  expect(deployment.containers[0].lifecycle.postStart.exec.command.slice(0, 2)).toEqual(["/cloud-sql-proxy", "wait"]);
});

test("a key goes to the proxy alone, read-only, from a Secret in the application's namespace", async () => {
  const run = await declare(app, {
    inputs: { identity: "key", namespace: "team" },
    secrets: { STRIPE_KEY: "sk_live_1" },
  });
  const [secret, key] = [run.one("Secret", "shop-key"), run.one("Key").state.privateKey];
  expect(secret.inputs).toMatchObject({ metadata: { namespace: "team" }, data: { "credentials.json": key } });
  expect(run.all("Namespace")).toEqual([]);
  expect(Object.keys(grants(run))).toEqual(["roles/cloudsql.client"]);
  const { initContainers, containers, volumes } = podOf(run, "Job");
  const [mount] = initContainers[0].volumeMounts;
  expect(mount.readOnly).toBe(true);
  expect(initContainers[0].args).toContain(`--credentials-file=${mount.mountPath}/credentials.json`);
  expect(volumes).toEqual([{ name: mount.name, secret: { secretName: secret.state.metadata.name } }]);
  expect(containers[0]).not.toHaveProperty("volumeMounts");

  const { password } = run.one("User").inputs;
  expect(run.one("Secret", "shop-env").inputs.stringData).toMatchObject({
    STRIPE_KEY: "sk_live_1",
    PGPASSWORD: password,
  });
  for (const value of [key, password, "sk_live_1", "cluster-admin-token"]) expect(run.clear).not.toContain(value);
});

test("an IAM login has no password", async () => {
  const run = await declare(app, { inputs: { database: { version: 17, login: "iam" } } });
  const user = run.one("User").inputs;
  expect(`${user.name}.gserviceaccount.com`).toBe(run.one("Account").state.email);
  expect(run.all("RandomPassword")).toEqual([]);
  expect(grants(run)).toHaveProperty(["roles/cloudsql.instanceUser"]);
  expect(run.one("DatabaseInstance").inputs.settings.databaseFlags).toEqual([
    { name: "cloudsql.iam_authentication", value: "on" },
  ]);
  expect(podOf(run, "Job").initContainers[0].args).toContain("--auto-iam-authn");
  const url = new URL(run.one("Secret").inputs.stringData.DATABASE_URL);
  expect([decodeURIComponent(url.username), url.password, url.hostname]).toEqual([user.name, "", "127.0.0.1"]);
});

test("a destroy deletes nothing until protect is off", async () => {
  for (const identity of ["workload", "key"])
    expect((await declare(app, { inputs: { identity } })).lostOnDestroy()).toEqual([]);
  const open = await declare(app, { inputs: { protect: false } });
  expect(open.resources.filter(({ options }) => options.protect)).toEqual([]);
  expect(open.one("DatabaseInstance").inputs).toMatchObject({
    deletionProtection: false,
    settings: { deletionProtectionEnabled: false },
  });
});
