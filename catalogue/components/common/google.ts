import { Service } from "@pulumi/gcp/projects/service.js";
import { Account } from "@pulumi/gcp/serviceaccount/account.js";
import * as pulumi from "@pulumi/pulumi";

/**
 * Turns APIs on. They stay on after a destroy, because other stacks in the project may use them.
 *
 * The Cloud Resource Manager API always comes first. The provider calls it to grant a role in a project, and also
 * right after it has turned any other API on.
 */
export function enableApis(name: string, project: string, apis: string[], parent: pulumi.Resource): Service[] {
  const enable = (api: string, dependsOn?: Service): Service => {
    const args = { project, service: `${api}.googleapis.com`, disableOnDestroy: false };
    return new Service(`${name}-${api}`, args, { parent, dependsOn });
  };
  const resourceManager = enable("cloudresourcemanager");
  return [resourceManager, ...apis.map((api) => enable(api, resourceManager))];
}

/** An account's ID has at most 30 characters: this many of the prefix, a hyphen, and a suffix of six. */
const maxPrefixLength = 23;

/** A service account. The suffix keeps two accounts apart whose prefixes were cut to the same text. */
export function serviceAccount(
  name: string,
  args: { project: string; prefix: string; suffix: pulumi.Input<string>; displayName: string },
  options: pulumi.CustomResourceOptions,
): Account {
  const accountId = pulumi.interpolate`${args.prefix.slice(0, maxPrefixLength)}-${args.suffix}`;
  return new Account(name, { project: args.project, accountId, displayName: args.displayName }, options);
}
