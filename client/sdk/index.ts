// `stackyard/client`: the API's client and its types. It runs in Node and in browsers, and loads no Pulumi SDK.
export {
  permissionFor as permissionForRolloutAction,
  actionsFor as rolloutActionsFor,
} from "../../model/rollouts/rules.js";
export { parseWaves } from "../../model/rollouts/waves-text.js";
export { permissionsFor as permissionsForPatch } from "../../model/stacks/rules.js";
export {
  countEffects,
  describeCounts,
  describeEffect,
  effectOf,
  effects,
  totalOf,
} from "../../model/deployments/counts.js";
export { shownSteps, stepTitleOf, titleOf } from "../../model/deployments/titles.js";
export { conditionNames } from "../../model/stacks/condition.js";
export { roleOf } from "../../model/identity/grants.js";
export { isFinal } from "../../model/deployments/status.js";
export { limits, nameRule } from "../../model/limits.js";
export { Stackyard, all } from "./client.js";
export { ApiError } from "./errors.js";
export type { ClientOptions } from "./http.js";
export { whyNot } from "./rights.js";
export type * from "./types.js";
