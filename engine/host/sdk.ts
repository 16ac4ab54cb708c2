// Every use of the Pulumi SDK's internals is in this file, or in programs/lazy-sdk.ts. The tests of failing programs
// check them, and run on the oldest and the newest SDK.
import type * as Grpc from "@grpc/grpc-js";
import { loadSdk, requireFromSdk } from "../../programs/lazy-sdk.js";
import { CallbackTracker, type Callback } from "./settle.js";

type AnyFunction = (...args: unknown[]) => unknown;
type Reply = (error: Error | null | undefined, response?: unknown) => void;

interface LanguageServer {
  run(call: unknown, reply: Reply): unknown;
}

interface OutputPrototype {
  apply: (this: unknown, callback: Callback, runWithUnknowns?: boolean) => unknown;
}

/** The SDK's own limit for a message from the engine. */
const LARGEST_GRPC_MESSAGE: number = 400 * 1024 * 1024;

export const pulumi = loadSdk();

const grpc = requireFromSdk("@grpc/grpc-js") as typeof Grpc;
const automation = requireFromSdk("./automation/server") as {
  LanguageServer: new (program: () => unknown) => LanguageServer;
};
const { LanguageRuntimeService } = requireFromSdk("./proto/language_grpc_pb") as {
  LanguageRuntimeService: Grpc.ServiceDefinition;
};
const { RunResponse } = requireFromSdk("./proto/language_pb") as {
  RunResponse: new () => { setBail(bail: boolean): unknown };
};
const stack = requireFromSdk("./runtime/stack") as { runInPulumiStack: (program: () => unknown) => Promise<unknown> };
const { waitForRPCs } = requireFromSdk("./runtime/settings") as { waitForRPCs: () => Promise<void> };
const log = requireFromSdk("./log") as { debug: () => Promise<void> };

// The SDK sends the engine several debug messages for each resource, and one of them holds its secrets in the clear.
log.debug = () => Promise.resolve();

const applyCallbacks = new CallbackTracker();
const outputPrototype = (pulumi.Output as unknown as { prototype: OutputPrototype }).prototype;
const originalApply = outputPrototype.apply;
outputPrototype.apply = function (callback, runWithUnknowns) {
  return originalApply.call(this, applyCallbacks.track(callback), runWithUnknowns);
};

/** When a resource fails, the engine refuses the program's further calls. Such an error is not the program's fault. */
export function isRefusalByEngine(errorText: string): boolean {
  return /resource monitor (is terminating|shut down)|failed to register new resource/i.test(errorText);
}

export interface ServedProgram {
  run: () => Promise<unknown>;
  /** One of these two is called, once. */
  onSuccess(): Promise<void>;
  onFailure(error: unknown): Promise<void>;
}

/**
 * Decides what the engine is told about the program's end.
 *
 * Once the engine hears that a program is complete, it deletes all that the program has not declared. The SDK's own
 * server says "complete" even after an unhandled rejection, a logged error, or an error whose `code` is 1 or 14. After
 * other errors it can wait for ever. So every error is caught before it gets there and is answered at once, and the
 * SDK's server gets control back only from a program that has settled without an error.
 */
class ProgramGuard {
  private state: "running" | "succeeded" | "failed" = "running";
  /** Answers the engine's request to run the program. Undefined until the engine has made it. */
  private reply: Reply | undefined;
  private failureReported: Promise<void> | undefined;

  constructor(private readonly program: ServedProgram) {}

  /** Takes the place of the SDK's handler of the engine's request. */
  handleRun(call: unknown, reply: Reply, sdkHandler: LanguageServer["run"]): unknown {
    this.reply = reply;
    // The program may have failed while it was loaded, before the engine asked for it.
    if (this.state === "failed") return this.bail();
    return sdkHandler(call, (error, response) => {
      if (error) this.fail(error);
      else this.succeed(response);
    });
  }

  /** Takes the place of the SDK's call of the program. It never returns from a program that has failed. */
  async supervise(running: () => Promise<unknown>): Promise<void> {
    try {
      await running();
      await applyCallbacks.settle(waitForRPCs);
    } catch (error) {
      this.fail(error);
    }
    if (pulumi.log.hasErrors()) this.fail(new Error("The program reported an error with pulumi.log.error."));
    if (this.state === "failed") await new Promise(() => undefined);
  }

  fail(error: unknown): void {
    if (this.state !== "running") return;
    this.state = "failed";
    this.failureReported = this.program.onFailure(error);
    void this.bail();
  }

  private succeed(response: unknown): void {
    if (this.state !== "running") return;
    this.state = "succeeded";
    void this.program.onSuccess();
    this.reply?.(null, response);
  }

  /**
   * "Bail" tells the engine that the program has failed, and that its error has already been shown. The engine then
   * exits and the host is killed, so the report of a long error must be out first.
   */
  private async bail(): Promise<void> {
    const { reply } = this;
    await this.failureReported;
    reply?.(null, new RunResponse().setBail(true));
  }
}

/** Serves one program to the engine on loopback, and returns the port. */
export function serve(program: ServedProgram): Promise<number> {
  const guard = new ProgramGuard(program);
  process.on("uncaughtException", (error) => guard.fail(error));
  process.on("unhandledRejection", (error) => guard.fail(error));

  const { runInPulumiStack } = stack;
  stack.runInPulumiStack = (body) => {
    removeSdkErrorListeners();
    return guard.supervise(() => runInPulumiStack(body));
  };

  const language = new automation.LanguageServer(program.run);
  const sdkHandler = language.run.bind(language);
  language.run = (call, reply) => guard.handleRun(call, reply, sdkHandler);
  return listen(language);
}

/**
 * Just before it calls the program, the SDK's server adds one function as a listener for both kinds of uncaught error.
 * It would log the error that the guard has already reported a second time.
 */
function removeSdkErrorListeners(): void {
  const newest = process.listeners("uncaughtException").at(-1) as AnyFunction;
  if (newest !== process.listeners("unhandledRejection").at(-1)) return;
  process.off("uncaughtException", newest);
  process.off("unhandledRejection", newest);
}

function listen(language: LanguageServer): Promise<number> {
  const server = new grpc.Server({ "grpc.max_receive_message_length": LARGEST_GRPC_MESSAGE });
  server.addService(LanguageRuntimeService, language as unknown as Grpc.UntypedServiceImplementation);
  return new Promise((resolve, reject) => {
    server.bindAsync("127.0.0.1:0", grpc.ServerCredentials.createInsecure(), (error, port) => {
      if (error) reject(error);
      else resolve(port);
    });
  });
}

/** A process's first gRPC call is slow. This makes one, to the host itself, before the engine is waiting for an answer. */
export function warmUp(port: number): void {
  const options = { "grpc.enable_http_proxy": 0 };
  const client = new grpc.Client(`127.0.0.1:${port}`, grpc.credentials.createInsecure(), options);
  const method = "/pulumirpc.LanguageRuntime/GetPluginInfo";
  const rawBytes = (bytes: Buffer): Buffer => bytes;
  client.makeUnaryRequest(method, rawBytes, rawBytes, Buffer.alloc(0), () => client.close());
}
