import type { Output } from "@pulumi/pulumi";
import type { z } from "zod";
import type { JsonObject } from "../model/json.js";

/** A provider plugin: a name, for the version of the installed `@pulumi/<name>` SDK, or an exact release. */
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
  /** Inputs that pass the schema, for `stackyard programs NAME`. */
  example?: JsonObject;
  plugins?: PluginRequest[] | ((inputs: Inputs) => PluginRequest[]);
  /** Declares the resources, and returns the stack's outputs. */
  run(context: RunContext<Inputs, Secrets>): Promise<object | void> | object | void;
}

/** Adds types only: a plain object is a program too. */
export function defineProgram<Inputs = JsonObject, Secrets = Record<string, string>>(
  program: Program<Inputs, Secrets>,
): Program<Inputs, Secrets> {
  return program;
}

/** Wraps a parsed input that `secret()` marked. Registered, so that it is the same in every copy of this package. */
export const secretMark: unique symbol = Symbol.for("stackyard.secret");

/** Marks an input as secret: the API and the logs mask it, and `run` receives it as a secret Output. */
export function secret<Schema extends z.ZodType>(schema: Schema): z.ZodType<Output<z.output<Schema>>, z.input<Schema>> {
  // The program host swaps the mark for the Output, so that reading a schema never loads the Pulumi SDK.
  const marked = schema.meta({ ...schema.meta(), secret: true }).transform((value) => ({ [secretMark]: value }));
  return marked as unknown as z.ZodType<Output<z.output<Schema>>, z.input<Schema>>;
}
