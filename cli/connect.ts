import { Stackyard } from "../client/sdk/client.js";
import type { Deployment } from "../model/deployment.js";
import { StackyardError } from "../model/errors.js";
import { parseStackId } from "../model/names.js";
import { findDev } from "./dev/address.js";

export interface ApiFlags {
  url?: string;
  json?: boolean;
}

/** The token of `stackyard dev` is used only for that very server, so it is never sent anywhere else. */
export function connect(flags: ApiFlags): Stackyard {
  const [url, token] = [
    flags.url ?? (process.env.STACKYARD_URL || undefined),
    process.env.STACKYARD_TOKEN || undefined,
  ];
  const dev = url && token ? undefined : findDev(url);
  if (!token && !dev) {
    const advice = url ? "Set STACKYARD_TOKEN." : "Start `stackyard dev`, or set STACKYARD_URL and STACKYARD_TOKEN.";
    throw new StackyardError("unauthorized", `There is no token for ${url ?? "a Stackyard API"}. ${advice}`);
  }
  // A token that is not the dev server's is meant for another API.
  const ours = token === undefined || token === dev?.token;
  return new Stackyard({ url: url ?? (ours ? dev?.url : undefined), token: token ?? dev?.token, retries: 2 });
}

/** For a stack's name, its deployment that has started, or else its latest. */
export async function findDeployment(client: Stackyard, reference: string): Promise<Deployment> {
  if (!reference.includes("/")) return client.deployment(reference);
  for (const status of ["running", "awaiting_approval", undefined] as const) {
    const [found] = (await client.deployments({ ...parseStackId(reference), status, limit: 1 })).items;
    if (found) return client.deployment(found.id);
  }
  throw new StackyardError("not_found", `${reference} has had no deployment.`);
}
