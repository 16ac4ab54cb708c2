import { isIPv4, isIPv6 } from "node:net";
import type * as pulumi from "@pulumi/pulumi";
import { StackyardError } from "../../../model/errors.js";
import type { TenantInputs } from "./schema.js";

type Dns = NonNullable<TenantInputs["dns"]> & { name: string };
type DeclareRecord = (name: string, dns: Dns) => pulumi.CustomResource;

/** Loads the Cloudflare SDK, which is an optional package, and gives a function that declares a record. */
export async function loadCloudflare(): Promise<DeclareRecord> {
  const { DnsRecord } = await import("@pulumi/cloudflare/dnsRecord.js").catch((cause: NodeJS.ErrnoException) => {
    if (cause.code !== "ERR_MODULE_NOT_FOUND") throw cause;
    const message = 'The input "dns" needs the Cloudflare SDK. Run "npm install @pulumi/cloudflare@6" beside stackyard';
    throw new StackyardError("tool_missing", message, { cause });
  });
  return (name, { target, ...record }) => {
    const type = recordTypeFor(target);
    // Cloudflare refuses a CNAME beside another record of its name, so a replacement cannot be made first.
    return new DnsRecord(name, { ...record, type, content: target }, { deleteBeforeReplace: true });
  };
}

function recordTypeFor(target: string): string {
  if (isIPv4(target)) return "A";
  return isIPv6(target) ? "AAAA" : "CNAME";
}
