import type { CustomResourceOptions, Resource } from "@pulumi/pulumi";

/** The options of a component's child, which Pulumi refuses to delete or replace while `protect` is true. */
export function protectedChild(parent: Resource, protect: boolean | undefined): CustomResourceOptions {
  // Not `false`, which would override the protection that the child inherits from its parent.
  return { parent, protect: protect || undefined };
}
