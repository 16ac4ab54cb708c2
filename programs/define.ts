import type { Output } from "@pulumi/pulumi";
import type { z } from "zod";
import type { CheckDeclaration } from "../model/checks/check.js";
import type { HookDeclaration } from "../model/hooks/hook.js";
import type { JsonObject } from "../model/json.js";

/** A provider plugin. A bare name means the version that goes with the installed `@pulumi/<name>` package. */
export type PluginRequest = string | { name: string; version?: string; server?: string };

export type SecretOutputs<T> = { [K in keyof T]: Output<Exclude<T[K], undefined>> };

export interface RunContext<Inputs = JsonObject, Secrets = Record<string, string>> {
  inputs: Inputs;
  /** Each is a secret Output, so it stays encrypted in state wherever the program passes it. */
  secrets: SecretOutputs<Secrets>;
  organization: string;
  project: string;
  stack: string;
}

export interface Program<Inputs = JsonObject, Secrets = Record<string, string>> {
  name: string;
  description?: string;
  /** Checked before a request is queued. A field that the schema does not name is an error. */
  inputs?: z.ZodType<Inputs>;
  /** Checked against the plain values before a request is queued. */
  secrets?: z.ZodType<Secrets>;
  /** Valid inputs, which `stackyard programs NAME` shows. */
  example?: JsonObject;
  plugins?: PluginRequest[] | ((inputs: Inputs) => PluginRequest[]);
  /** Commands to run before or after an `up`, or before a destroy, in the module's folder. */
  hooks?: HookDeclaration[];
  /** What must hold after an `up`, and while a rollout soaks. */
  checks?: CheckDeclaration[];
  /** Declares the resources, and returns the stack's outputs. */
  run(context: RunContext<Inputs, Secrets>): Promise<object | void> | object | void;
}

/** Returns its argument unchanged. It exists so that TypeScript infers the types of `run` from the schemas. */
export function defineProgram<Inputs = JsonObject, Secrets = Record<string, string>>(
  program: Program<Inputs, Secrets>,
): Program<Inputs, Secrets> {
  return program;
}

/**
 * Parsing wraps each input that `secret()` marked as `{ [secretMark]: value }`. The symbol comes from the global
 * registry, so that every copy of this package has the same one.
 */
export const secretMark: unique symbol = Symbol.for("stackyard.secret");

/** Marks an input as secret: the API and the logs mask it, and `run` receives it as a secret Output. */
export function secret<Schema extends z.ZodType>(schema: Schema): z.ZodType<Output<z.output<Schema>>, z.input<Schema>> {
  // The program host turns the marked value into an Output later, so that reading a schema never loads Pulumi's SDK.
  const marked = schema.meta({ ...schema.meta(), secret: true }).transform((value) => ({ [secretMark]: value }));
  return marked as unknown as z.ZodType<Output<z.output<Schema>>, z.input<Schema>>;
}
