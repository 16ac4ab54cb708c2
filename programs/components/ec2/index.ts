import { requirePeer } from "../common/optional.js";
import type { Ec2Host as Host } from "./host.js";

export type { Ec2HostArgs } from "./host.js";

// A static import of a missing package would fail before this check could say what to install.
requirePeer("@pulumi/aws", "ec2-host");
export const { Ec2Host } = await import("./host.js");
export type Ec2Host = Host;
