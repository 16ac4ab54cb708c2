// What Stackyard is measured against: the usual sequence, and the floor. For both, the program runs in this process
// and is already loaded.
import { mkdirSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { delimiter, dirname, join } from "node:path";
import { promisify } from "node:util";
import * as grpc from "@grpc/grpc-js";
import { LocalWorkspace, type PulumiFn } from "@pulumi/pulumi/automation/index.js";
import { execa } from "execa";
import program from "./programs/bench.js";
import { config, plantPlugins } from "./work.js";

const require = createRequire(import.meta.url);
const sdkLog = require("@pulumi/pulumi/log") as { debug: () => Promise<void> };

function programOf(resources: number): PulumiFn {
  return () => Promise.resolve(program.run({ inputs: { resources } }) as Record<string, unknown>);
}

export class Rivals {
  constructor(
    private readonly dir: string,
    private readonly pulumi: string,
  ) {
    const home = join(dir, "pulumi-home");
    const state = join(dir, "rival-state");
    mkdirSync(state, { recursive: true });
    plantPlugins(join(home, "plugins"));
    // The Automation API finds the CLI and its settings in this process's environment.
    Object.assign(process.env, {
      PATH: dirname(pulumi) + delimiter + process.env.PATH,
      PULUMI_HOME: home,
      PULUMI_BACKEND_URL: `file://${state}`,
      PULUMI_CONFIG_PASSPHRASE: "bench",
      PULUMI_SKIP_UPDATE_CHECK: "true",
      PULUMI_DISABLE_REGISTRY_RESOLVE: "true",
    });
  }

  /** The usual sequence: what users write by hand on the Automation API. It runs for one stack at a time. */
  async usual(resources: number): Promise<void> {
    const args = { projectName: "bench", stackName: `usual-${resources}`, program: programOf(resources) };
    const stack = await LocalWorkspace.createOrSelectStack(args, { workDir: this.folder(args.stackName) });
    await stack.setAllConfig(config);
    for (const { name, version } of program.plugins) await stack.workspace.installPlugin(name, version);
    await stack.refresh();
    await stack.up();
  }

  /** Creates the stack, the config and the resources that `floor` then updates. */
  async prepareFloor(resources: number): Promise<void> {
    const stack = `floor-${resources}`;
    const configFlags = Object.entries(config).flatMap(([key, { value, secret }]) => [
      secret ? "--secret" : "--plaintext",
      `${key}=${value}`,
    ]);
    await this.cli(stack, ["stack", "init"]);
    await this.cli(stack, ["config", "set-all", ...configFlags]);
    await this.floor(resources, "combined");
  }

  /** The floor: the bare CLI processes, and nothing else. */
  async floor(resources: number, refresh: "separate" | "combined"): Promise<void> {
    const stack = `floor-${resources}`;
    const { server, address } = await serveProgram(resources);
    const unattended = ["--yes", "--skip-preview"];
    const inlineProgram = ["--client", address, "--exec-kind", "auto.inline"];
    if (refresh === "separate") await this.cli(stack, ["refresh", ...unattended]);
    // Stackyard's program host drops the SDK's debug messages, so the floor does too.
    const { debug } = sdkLog;
    sdkLog.debug = () => Promise.resolve();
    await this.cli(stack, ["up", ...unattended, `--refresh=${refresh === "combined"}`, ...inlineProgram]);
    sdkLog.debug = debug;
    server.forceShutdown();
  }

  private async cli(stack: string, args: string[]): Promise<void> {
    await execa(this.pulumi, [...args, "--stack", stack, "--non-interactive"], { cwd: this.folder(stack) });
  }

  private folder(name: string): string {
    const folder = join(this.dir, name);
    mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, "Pulumi.yaml"), "name: bench\nruntime: nodejs\n");
    return folder;
  }
}

/** Serves the program to the engine as the Automation API does, with the SDK's own language server. */
async function serveProgram(resources: number): Promise<{ server: grpc.Server; address: string }> {
  const { LanguageServer } = require("@pulumi/pulumi/automation/server") as {
    LanguageServer: new (fn: PulumiFn) => grpc.UntypedServiceImplementation;
  };
  const { LanguageRuntimeService } = require("@pulumi/pulumi/proto/language_grpc_pb") as {
    LanguageRuntimeService: grpc.ServiceDefinition;
  };
  const server = new grpc.Server();
  server.addService(LanguageRuntimeService, new LanguageServer(programOf(resources)));
  const bind = promisify(server.bindAsync.bind(server));
  const port = await bind("127.0.0.1:0", grpc.ServerCredentials.createInsecure());
  return { server, address: `127.0.0.1:${port}` };
}
