export { SshSteps, type SshEndpoint, type SshStep, type SshStepsArgs } from "./steps.js";
