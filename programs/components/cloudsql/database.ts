import { IAMMember } from "@pulumi/gcp/projects/iammember.js";
import type { Account } from "@pulumi/gcp/serviceaccount/account.js";
import { Database } from "@pulumi/gcp/sql/database.js";
import { DatabaseInstance } from "@pulumi/gcp/sql/databaseInstance.js";
import { User } from "@pulumi/gcp/sql/user.js";
import * as pulumi from "@pulumi/pulumi";
import { RandomId } from "@pulumi/random/randomId.js";
import { RandomPassword } from "@pulumi/random/randomPassword.js";
import { enableApis, serviceAccount } from "../common/google.js";
import type { AppSettings } from "./schema.js";

export interface Postgres {
  instance: DatabaseInstance;
  /** May connect to this instance, and to no other. */
  account: Account;
  user: pulumi.Output<string>;
  password: pulumi.Output<string> | undefined;
  /** What must exist before anything connects. */
  ready: pulumi.Resource[];
}

/** Everything of an application that lives in the Google Cloud project, but for the pods' identity. */
export function createPostgres(name: string, settings: AppSettings, parent: pulumi.Resource): Postgres {
  const { project, region, database, protect } = settings;
  const iamLogin = database.login === "iam";
  const kept = { parent, protect: protect || undefined };
  const apis = enableApis(name, project, ["sqladmin", "iam"], parent);

  const suffix = new RandomId(name, { byteLength: 3 }, kept).hex;
  const instanceName = pulumi.interpolate`${settings.name}-${suffix}`;
  const displayName = `Cloud SQL client of ${settings.name}`;
  // "sql-" makes even the shortest name long enough.
  const account = serviceAccount(
    name,
    { project, prefix: `sql-${settings.name}`, suffix, displayName },
    { parent, dependsOn: apis },
  );
  // By name, not from the instance: the grants then take effect during the minutes that it needs to start.
  const condition = {
    title: pulumi.interpolate`only-${instanceName}`,
    expression: pulumi.interpolate`resource.name == 'projects/${project}/instances/${instanceName}' && resource.service == 'sqladmin.googleapis.com'`,
  };
  const grants = ["client", ...(iamLogin ? ["instanceUser"] : [])].map((role) => {
    const grant = { project, role: `roles/cloudsql.${role}`, member: account.member, condition };
    return new IAMMember(`${name}-${role}`, grant, { parent });
  });

  const flags = { ...database.flags, ...(iamLogin && { "cloudsql.iam_authentication": "on" }) };
  const instance = new DatabaseInstance(
    name,
    {
      name: instanceName,
      project,
      region,
      databaseVersion: `POSTGRES_${database.version}`,
      deletionProtection: protect,
      settings: {
        tier: database.tier,
        // From PostgreSQL 16 the default is Enterprise Plus, which has only tiers of its own.
        edition: /^db-(perf-optimized|c4a|memory-optimized)-/.test(database.tier) ? "ENTERPRISE_PLUS" : "ENTERPRISE",
        availabilityType: database.highAvailability ? "REGIONAL" : "ZONAL",
        deletionProtectionEnabled: protect,
        diskAutoresize: true,
        connectorEnforcement: "REQUIRED",
        ipConfiguration: {
          ipv4Enabled: !database.privateNetwork,
          privateNetwork: database.privateNetwork,
          sslMode: "ENCRYPTED_ONLY",
        },
        backupConfiguration: {
          enabled: true,
          pointInTimeRecoveryEnabled: true,
          backupRetentionSettings: { retainedBackups: database.retainedBackups },
        },
        databaseFlags: Object.entries(flags).map(([flag, value]) => ({ name: flag, value })),
      },
    },
    { ...kept, dependsOn: apis },
  );

  // Both go with the instance. PostgreSQL refuses to drop a role that owns anything, and a rename must lose no data.
  const inside = { project, instance: instance.name, deletionPolicy: "ABANDON" };
  const schema = new Database(name, { ...inside, name: database.name }, kept);
  const password = iamLogin
    ? undefined
    : pulumi.secret(new RandomPassword(name, { length: 32, special: false }, { parent }).result);
  const login = iamLogin
    ? {
        name: account.email.apply((email) => email.replace(/\.gserviceaccount\.com$/, "")),
        type: "CLOUD_IAM_SERVICE_ACCOUNT",
        // The role that a password user has from the start. Without it, a migration can make no table.
        databaseRoles: ["cloudsqlsuperuser"],
      }
    : { name: "app", password };
  const user = new User(name, { ...inside, ...login }, kept);
  return { instance, account, user: user.name, password, ready: [...grants, schema, user] };
}
