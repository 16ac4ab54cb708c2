import { createHmac } from "node:crypto";
import { Secret } from "@pulumi/kubernetes/core/v1/secret.js";
import type { meta } from "@pulumi/kubernetes/types/input.js";
import * as pulumi from "@pulumi/pulumi";
import { RandomPassword } from "@pulumi/random/randomPassword.js";
import { mapValues } from "es-toolkit/object/mapValues";
import { canonical } from "../../../model/json.js";
import type { TenantSpec } from "./schema.js";

export interface TenantCredentialsArgs {
  metadata: meta.v1.ObjectMeta;
  generated: TenantSpec["credentials"];
  /** These win over generated values of the same name. */
  supplied: Record<string, pulumi.Input<string>>;
  provider: pulumi.ProviderResource;
}

/** A Secret of generated and supplied values. Generated values are kept in the state, so they outlast the Secret. */
export class TenantCredentials extends pulumi.ComponentResource {
  readonly secret: Secret;
  /** The value that each generated name has, which may be a supplied one. */
  readonly values: pulumi.Output<Record<string, string>>;
  /** Changes with any value. On a Pod template, it restarts the Pods. */
  readonly checksum: pulumi.Output<string>;

  constructor(name: string, args: TenantCredentialsArgs, options?: pulumi.ComponentResourceOptions) {
    super("stackyard:tenant:Credentials", name, {}, options);
    const generated = mapValues(args.generated, ({ length, rotation }, key) => {
      const keepers = rotation === undefined ? undefined : { rotation: String(rotation) };
      // Not RandomString or RandomId: their value is also their ID, and the state never encrypts an ID.
      // It is declared even when a value is supplied, so that it stays the same if that value is withdrawn.
      const password = new RandomPassword(`${name}-${key}`, { length, special: false, keepers }, { parent: this });
      return args.supplied[key] ?? password.result;
    });
    this.values = pulumi.secret(generated);
    const all = pulumi.secret({ ...generated, ...args.supplied });
    const data = all.apply((values) => mapValues(values, (value) => Buffer.from(value).toString("base64")));
    this.secret = new Secret(name, { metadata: args.metadata, data }, { parent: this, provider: args.provider });
    // The Secret's UID is the hash's key, so that someone who may read Pods but not Secrets cannot test guesses.
    this.checksum = pulumi.all([this.secret.metadata.uid, all]).apply(([uid, values]) =>
      createHmac("sha256", uid ?? "")
        .update(canonical(values))
        .digest("hex"),
    );
    this.registerOutputs();
  }
}
