import { StackyardError } from "../../../model/errors.js";
import { missingPeer } from "../common/optional.js";
import type { Ec2Host as Host } from "./host.js";

export type { Ec2HostArgs } from "./host.js";

// A static import of a missing package would fail before this check could say what to install.
const missing = missingPeer("@pulumi/aws", 7);
if (missing) throw new StackyardError("tool_missing", `Ec2Host ${missing}`);
export const { Ec2Host } = await import("./host.js");
export type Ec2Host = Host;
