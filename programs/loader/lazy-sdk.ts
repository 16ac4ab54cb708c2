// Skips the parts of the Pulumi SDK that are slow to load and that most programs do not use.
import type * as Pulumi from "@pulumi/pulumi";
import { attempt } from "es-toolkit/util";
import { existsSync } from "node:fs";
import { Module } from "node:module";
import { dirname, join } from "node:path";

/**
 * These modules bring in the TypeScript compiler, npm's installer and the Automation API. They take three quarters of
 * the SDK's time to load, and few programs use them.
 */
const slowModules = ["./runtime/closure/serializeClosure", "./runtime/closure/codePaths", "./automation"];

/** What the SDK needs only to talk to an engine. These take most of the time that is left. */
export const engineModules = [
  ...["@grpc/grpc-js", "@opentelemetry/api", "semver", "./proto/provider_pb", "./proto/resource_pb"],
  ...["callback", "engine", "provider", "resource"].map((service) => `./proto/${service}_grpc_pb`),
];

/**
 * Loads the SDK without its slow modules, and without those named in `unused`. While it loads, Node's module cache holds
 * a stand-in for each of them. The SDK keeps those stand-ins, and each loads its real module when it is first used.
 */
export function loadSdk(requireFromSdk: NodeJS.Require, unused: string[] = []): typeof Pulumi {
  // Not every version of the SDK has all of them.
  const filesOf = (names: string[]): string[] =>
    names.flatMap((name) => attempt(() => requireFromSdk.resolve(name))[1] ?? []);
  let loading = true;
  const removals = [
    ...filesOf(slowModules).map((file) => loadLater(requireFromSdk, file, () => loading)),
    ...filesOf(unused).map((file) => loadLater(requireFromSdk, file, () => false)),
  ];
  const sdk = requireFromSdk("./index") as typeof Pulumi;
  loading = false;
  for (const remove of removals) remove();
  return sdk;
}

/**
 * The SDK's `cmd/run` always sets up two things that it seldom needs: a debugger for serializing functions, and tracing.
 * This puts stand-ins in their place, and returns the function that removes them. Call that before the program runs, so
 * that the serializer can load the real debugger.
 */
export function skipSlowStart(requireFromSdk: NodeJS.Require): () => void {
  const doNothing = (): void => undefined;
  const span = new Proxy({}, { get: () => doNothing });
  const standIns = {
    "./runtime/closure/v8Hooks": { isInitializedAsync: () => Promise.resolve() },
    "./cmd/run/tracing": { __esModule: true, newSpan: () => span },
  };
  const files = Object.entries(standIns).flatMap(([path, exports]) => {
    const file = join(dirname(requireFromSdk.resolve("./index")), `${path}.js`);
    if (!existsSync(file) || requireFromSdk.cache[file]) return [];
    putStandIn(requireFromSdk, file, exports);
    return file;
  });
  return () => files.forEach((file) => delete requireFromSdk.cache[file]);
}

/**
 * The SDK sends the engine several debug messages for each resource, and one of them holds its secrets in the clear. It
 * also formats a stack trace for each of its promises, which it shows only with PULUMI_DEBUG_PROMISE_LEAKS.
 */
export function skipDebugging(requireFromSdk: NodeJS.Require): void {
  (requireFromSdk("./log") as { debug: () => Promise<void> }).debug = () => Promise.resolve();
  const debuggable = requireFromSdk("./runtime/debuggable") as { debuggablePromise: (...args: unknown[]) => unknown };
  const { debuggablePromise } = debuggable;
  debuggable.debuggablePromise = (...args) => {
    const limit = Error.stackTraceLimit;
    if (!process.env.PULUMI_DEBUG_PROMISE_LEAKS) Error.stackTraceLimit = 0;
    try {
      return debuggablePromise(...args);
    } finally {
      Error.stackTraceLimit = limit;
    }
  };
}

function putStandIn({ cache }: NodeJS.Require, file: string, exports: object): void {
  cache[file] = Object.assign(new Module(file), { filename: file, loaded: true, exports });
}

/** Puts a stand-in for the file into the module cache, and returns the function that takes it out again. */
function loadLater(requireFromSdk: NodeJS.Require, file: string, isBeingCopied: () => boolean): () => void {
  const remove = (): void => {
    if (requireFromSdk.cache[file]?.exports === standIn) delete requireFromSdk.cache[file];
  };
  const realExport = (name: string): unknown => {
    remove();
    const real = requireFromSdk(file) as Record<string, unknown>;
    return name === "default" && !real.__esModule ? real : real[name];
  };
  const get = (_target: object, name: string): unknown => {
    if (name === "__esModule") return true;
    if (!isBeingCopied()) return realExport(name);
    // As it loads, the SDK copies some exports of its slow modules. All of those are functions, so a wrapper will do.
    return (...args: unknown[]) => (realExport(name) as (...args: unknown[]) => unknown)(...args);
  };
  const standIn: object = new Proxy({}, { get });
  putStandIn(requireFromSdk, file, standIn);
  return remove;
}
