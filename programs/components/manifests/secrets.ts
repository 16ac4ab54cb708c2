import * as pulumi from "@pulumi/pulumi";
import { RandomPassword } from "@pulumi/random/randomPassword.js";
import type { FoundSecret } from "./values.js";

/** A secret's value in base64: the one found, else the one last used, else a generated one. */
export function secretValue(
  prefix: string,
  { name, length, encoded }: FoundSecret,
  parent: pulumi.Resource,
): pulumi.Output<string> {
  // Not RandomString or RandomId: their value is also their ID, which state never encrypts.
  const generated = new RandomPassword(
    `${prefix}/generated/${name}`,
    { length, special: false },
    { parent, ignoreChanges: ["length"] },
  );
  const value = pulumi.secret(encoded ?? generated.result.apply((text) => Buffer.from(text).toString("base64")));

  // A second resource serves only to hold the value in state. With nothing found, its keepers are left as they were,
  // so an adopted value comes back after its Secret has been deleted.
  const kept = new RandomPassword(
    `${prefix}/kept/${name}`,
    { length: 1, keepers: value.apply((last) => ({ last })) },
    { parent, ignoreChanges: encoded ? [] : ["keepers"], additionalSecretOutputs: ["keepers"] },
  );
  return encoded ? value : pulumi.all([kept.keepers, value]).apply(([keepers, fresh]) => keepers?.last ?? fresh);
}
