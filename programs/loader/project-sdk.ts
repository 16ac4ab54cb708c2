// How the processes that compile and run a Node project reach the project's own `@pulumi/pulumi`. Both start its
// `cmd/run`, which decides the entry, the compiler and its settings just as it does under Pulumi's own host.
import { createHash } from "node:crypto";
import { createRequire } from "node:module";
import type { NodeStart } from "./node-project.js";

export interface CompiledProject {
  /** By path from the program's working directory. */
  files: Record<string, CompiledScript>;
  /** The providers' SDKs that the program is sure to import. */
  providers?: string[];
  /** For CommonJS: what the SDK gives to ts-node. A run then needs a compiler only for a file that is not in `files`. */
  tsNode?: { options: object; extensions: string[] };
}

export interface CompiledScript {
  /**
   * The hash of the original text. It is checked at load time, since a program may rewrite a file before loading it.
   */
  hash: string;
  code: string;
  isEsm: boolean;
}

export interface TsNodeService {
  compile(code: string, file: string): string;
}

type Body = () => Promise<unknown>;

/** A project may run on a Node that is too old for `crypto.hash`. */
export const hashOfText = (text: string): string => createHash("sha256").update(text).digest("hex");

/** A `require` that resolves paths from inside the project's SDK. Call this in the program's working directory. */
export function projectSdk(): NodeJS.Require {
  return createRequire(createRequire(`${process.cwd()}/`).resolve("@pulumi/pulumi"));
}

/** The SDK calls `wrapper` when it has set up its compiler, in place of running the program. */
export function wrapProgram(sdk: NodeJS.Require, wrapper: (runProgram: Body) => Promise<unknown>): void {
  const stack = sdk("./runtime/stack") as { runInPulumiStack: (body: Body) => Promise<unknown> };
  const { runInPulumiStack } = stack;
  stack.runInPulumiStack = (body) => wrapper(() => runInPulumiStack(body));
}

export function startSdk(sdk: NodeJS.Require, { entry, typescript, tsconfig }: NodeStart, flags: string[]): void {
  if (typescript) process.env.PULUMI_NODEJS_TYPESCRIPT = "true";
  if (tsconfig) process.env.PULUMI_NODEJS_TSCONFIG_PATH = tsconfig;
  const main = sdk.resolve("./cmd/run");
  process.argv = [process.execPath, main, ...flags, "--pwd", process.cwd(), entry];
  sdk(main);
}
