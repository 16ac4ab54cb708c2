// The names that are exported here are the workflow types in Temporal.
export { checks } from "./checks.js";
export { deploy } from "./deploy.js";
export { deployment } from "./deployment.js";
export { driftCheck, exportState, revealOutputs } from "./short-workflows.js";
export { rollout } from "./rollout.js";
export { stack } from "./stack.js";
