// Every use of the Pulumi SDK's internals. The program-failure tests are its contract, and run on the oldest and the
// newest SDK.
import { existsSync } from "node:fs";
import { createRequire, Module } from "node:module";
import { dirname, join } from "node:path";
import type * as Grpc from "@grpc/grpc-js";
import type * as Pulumi from "@pulumi/pulumi";
import { followApplies, type Applicable } from "./settle.js";

type Reply = (error: Error | null | undefined, response?: unknown) => void;
interface LanguageServer {
  run(call: unknown, reply: Reply): unknown;
}

const fromSdk = createRequire(createRequire(import.meta.url).resolve("@pulumi/pulumi"));

/** Loads the SDK, but puts off each of these modules of it until a program uses one of its exports. */
function loadWithout(...paths: string[]): typeof Pulumi {
  const files = paths.map((path) => join(dirname(fromSdk.resolve("./index")), path)).filter(existsSync);
  let loading = true;
  for (const file of files) {
    const real = (name: string): unknown => (fromSdk(file) as Record<string, unknown>)[name];
    // What the SDK copies from them as it loads is all functions.
    const later =
      (name: string): unknown =>
      (...args: unknown[]) =>
        (real(name) as (...args: unknown[]) => unknown)(...args);
    const get = (_target: object, name: string): unknown => name === "__esModule" || (loading ? later : real)(name);
    const exports = new Proxy({}, { get });
    fromSdk.cache[file] = Object.assign(new Module(file), { filename: file, loaded: true, exports });
  }
  const sdk = fromSdk("./index") as typeof Pulumi;
  loading = false;
  for (const file of files) delete fromSdk.cache[file];
  return sdk;
}

// These bring in the TypeScript compiler, npm's installer and the Automation API: three quarters of the SDK's load time.
export const pulumi = loadWithout(
  "runtime/closure/serializeClosure.js",
  "runtime/closure/codePaths.js",
  "automation/index.js",
);
const grpc = fromSdk("@grpc/grpc-js") as typeof Grpc;
const automation = fromSdk("./automation/server") as { LanguageServer: new (program: () => unknown) => LanguageServer };
const { LanguageRuntimeService } = fromSdk("./proto/language_grpc_pb") as {
  LanguageRuntimeService: Grpc.ServiceDefinition;
};
const { RunResponse } = fromSdk("./proto/language_pb") as {
  RunResponse: new () => { setBail(bail: boolean): unknown };
};
const stack = fromSdk("./runtime/stack") as { runInPulumiStack(program: () => unknown): Promise<unknown> };
const { waitForRPCs } = fromSdk("./runtime/settings") as { waitForRPCs: () => Promise<void> };
const settled = followApplies((pulumi.Output as unknown as { prototype: Applicable }).prototype, waitForRPCs);

// The SDK sends the engine several debug messages for each resource, and one of them holds its secrets in the clear.
Object.assign(fromSdk("./log") as object, { debug: (): Promise<void> => Promise.resolve() });

/**
 * Serves one program to the engine, and returns the port.
 *
 * Once the engine hears that the program is complete, it deletes all that the program has not declared. The SDK's own
 * server says so even after an unhandled rejection, a logged error, or an error whose `code` is 1 or 14, and after other
 * errors it can wait for ever. So every error is caught on its way there and answered at once, and the server gets
 * control back only from a program that has settled without one.
 */
export function serve(program: () => Promise<unknown>, onEnd: (failure?: { error: unknown }) => void): Promise<number> {
  let [ended, failed] = [false, false];
  let waiting: Reply | undefined;
  const bail = (): void => waiting?.(null, new RunResponse().setBail(true));
  const fail = (error: unknown): void => {
    if (ended) return;
    ended = failed = true;
    onEnd({ error });
    bail();
  };
  process.on("uncaughtException", fail).on("unhandledRejection", fail);
  const runInStack = stack.runInPulumiStack.bind(stack);
  stack.runInPulumiStack = async (body) => {
    await runInStack(body).then(settled).catch(fail);
    if (pulumi.log.hasErrors()) fail(new Error("The program reported an error with pulumi.log.error."));
    if (failed) await new Promise(() => undefined);
  };

  const language = new automation.LanguageServer(program);
  const run = language.run.bind(language);
  language.run = (call, reply) => {
    waiting = reply;
    if (failed) return bail();
    return run(call, (error, response) => {
      if (error) fail(error);
      if (ended) return;
      ended = true;
      onEnd();
      reply(null, response);
    });
  };

  const server = new grpc.Server({ "grpc.max_receive_message_length": 400 * 1024 * 1024 });
  server.addService(LanguageRuntimeService, language as unknown as Grpc.UntypedServiceImplementation);
  return new Promise((resolve, reject) => {
    server.bindAsync("127.0.0.1:0", grpc.ServerCredentials.createInsecure(), (error, port) =>
      error ? reject(error) : resolve(port),
    );
  });
}

/** A process's first gRPC call is slow, so this makes one, to the host itself, while the engine is not yet waiting. */
export function warmUp(port: number): void {
  const client = new grpc.Client(`127.0.0.1:${port}`, grpc.credentials.createInsecure(), {
    "grpc.enable_http_proxy": 0,
  });
  const [path, same] = ["/pulumirpc.LanguageRuntime/GetPluginInfo", (bytes: Buffer): Buffer => bytes];
  client.makeUnaryRequest(path, same, same, Buffer.alloc(0), () => client.close());
}
