import { Service } from "@pulumi/gcp/projects/service.js";
import { Account } from "@pulumi/gcp/serviceaccount/account.js";
import * as pulumi from "@pulumi/pulumi";

/** Turns APIs on. They stay on after a destroy, because other stacks in the project may use them. */
export function enableApis(name: string, project: string, apis: string[], parent: pulumi.Resource): Service[] {
  return apis.map((api) => {
    const args = { project, service: `${api}.googleapis.com`, disableOnDestroy: false };
    return new Service(`${name}-${api}`, args, { parent });
  });
}

/** An account's ID has at most 30 characters, so `suffix` (six at most) keeps two shortened names apart. */
export function serviceAccount(
  name: string,
  args: { project: string; prefix: string; suffix: pulumi.Input<string>; displayName: string },
  options: pulumi.CustomResourceOptions,
): Account {
  const accountId = pulumi.interpolate`${args.prefix.slice(0, 23)}-${args.suffix}`;
  return new Account(name, { project: args.project, accountId, displayName: args.displayName }, options);
}
