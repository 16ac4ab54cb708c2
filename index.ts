export { z } from "zod";
export * from "./client/sdk/index.js";
export { defineProgram, secret, type PluginRequest, type Program, type RunContext } from "./programs/define.js";
