export { z } from "zod";
export * from "./client/sdk/index.js";
export type { CheckDeclaration } from "./model/checks/check.js";
export type { HookDeclaration } from "./model/hooks/hook.js";
export { defineProgram, secret, type PluginRequest, type Program, type RunContext } from "./programs/define.js";
