import { createHmac } from "node:crypto";
import { Secret } from "@pulumi/kubernetes/core/v1/secret.js";
import type { meta } from "@pulumi/kubernetes/types/input.js";
import * as pulumi from "@pulumi/pulumi";
import { RandomPassword } from "@pulumi/random/randomPassword.js";
import { canonical } from "../../../model/json.js";
import type { TenantSpec } from "./schema.js";

export interface TenantCredentialsArgs {
  metadata: meta.v1.ObjectMeta;
  generated: TenantSpec["credentials"];
  /** These win over generated values of the same name. */
  supplied: Record<string, pulumi.Input<string>>;
  provider: pulumi.ProviderResource;
}

/** A Secret of generated and supplied values. A generated one lives in the stack's state, so it outlasts the Secret. */
export class TenantCredentials extends pulumi.ComponentResource {
  readonly secret: Secret;
  /** The value in force for each generated name. */
  readonly values: pulumi.Output<Record<string, string>>;
  /** Changes with any value. On a Pod template, it restarts the Pods. */
  readonly checksum: pulumi.Output<string>;

  constructor(name: string, args: TenantCredentialsArgs, options?: pulumi.ComponentResourceOptions) {
    super("stackyard:tenant:Credentials", name, {}, options);
    const generated = Object.entries(args.generated).map(
      ([key, { length, rotation }]): [string, pulumi.Input<string>] => {
        const keepers = rotation === undefined ? undefined : { rotation: String(rotation) };
        // Not RandomString or RandomId: their value is also their ID, which state never encrypts.
        const password = new RandomPassword(`${name}-${key}`, { length, special: false, keepers }, { parent: this });
        return [key, args.supplied[key] ?? password.result];
      },
    );
    this.values = pulumi.secret(Object.fromEntries(generated));
    const all = pulumi.secret({ ...Object.fromEntries(generated), ...args.supplied });
    const data = all.apply((values) =>
      Object.fromEntries(Object.entries(values).map(([key, value]) => [key, Buffer.from(value).toString("base64")])),
    );
    this.secret = new Secret(name, { metadata: args.metadata, data }, { parent: this, provider: args.provider });
    // Keyed, so that someone who may read Pods but not Secrets cannot test guesses against it.
    this.checksum = pulumi.all([this.secret.metadata.uid, all]).apply(([uid, values]) =>
      createHmac("sha256", uid ?? "")
        .update(canonical(values))
        .digest("hex"),
    );
    this.registerOutputs();
  }
}
