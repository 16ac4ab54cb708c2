export { installManifests, type InstallOutputs } from "./install.js";
export { installSchema, type InstallInputs } from "./schema.js";
