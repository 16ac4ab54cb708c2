import { createRequire } from "node:module";

/** `require`, as the index file of Stackyard's own Pulumi SDK would call it. */
export const requireFromSdk: NodeJS.Require = createRequire(createRequire(import.meta.url).resolve("@pulumi/pulumi"));
