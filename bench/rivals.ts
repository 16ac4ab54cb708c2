// What Stackyard is measured against. Both run in this process, with the program already loaded.
import { execFile } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { delimiter, dirname, join } from "node:path";
import { promisify } from "node:util";
import * as grpc from "@grpc/grpc-js";
import { LocalWorkspace, type PulumiFn } from "@pulumi/pulumi/automation/index.js";
import program from "./programs/bench.js";
import { config, plantPlugins, plugins } from "./work.js";

const require = createRequire(import.meta.url);
const programOf =
  (resources: number): PulumiFn =>
  () =>
    Promise.resolve(program.run({ inputs: { resources } }) as Record<string, unknown>);

export class Rivals {
  private readonly env: Record<string, string>;

  constructor(
    private readonly dir: string,
    private readonly pulumi: string,
  ) {
    const [home, state] = [join(dir, "pulumi-home"), join(dir, "rival-state")];
    mkdirSync(state, { recursive: true });
    plantPlugins(join(home, "plugins"));
    this.env = {
      PULUMI_HOME: home,
      PULUMI_BACKEND_URL: `file://${state}`,
      PULUMI_CONFIG_PASSPHRASE: "bench",
      PULUMI_SKIP_UPDATE_CHECK: "true",
      PULUMI_DISABLE_REGISTRY_RESOLVE: "true",
    };
    Object.assign(process.env, this.env, { PATH: dirname(pulumi) + delimiter + process.env.PATH });
  }

  /** What users write by hand on the Automation API. Its callers take turns, as under one global lock. */
  async usual(resources: number): Promise<void> {
    const args = { projectName: "bench", stackName: `usual-${resources}`, program: programOf(resources) };
    const stack = await LocalWorkspace.createOrSelectStack(args, { workDir: this.folder(args.stackName) });
    await stack.setAllConfig(config);
    for (const { name, version } of plugins) await stack.workspace.installPlugin(name, version);
    await stack.refresh();
    await stack.up();
  }

  async prepareFloor(resources: number): Promise<void> {
    const name = `floor-${resources}`;
    await this.cli(name, ["stack", "init"]);
    await this.cli(name, [
      "config",
      "set-all",
      ...Object.entries(config).flatMap(([key, { value, secret }]) => [
        secret ? "--secret" : "--plaintext",
        `${key}=${value}`,
      ]),
    ]);
    await this.floor(resources, true);
  }

  /** The bare CLI processes, and nothing else. */
  async floor(resources: number, combined: boolean): Promise<void> {
    const { LanguageServer } = require("@pulumi/pulumi/automation/server") as {
      LanguageServer: new (fn: PulumiFn) => grpc.UntypedServiceImplementation;
    };
    const { LanguageRuntimeService } = require("@pulumi/pulumi/proto/language_grpc_pb") as {
      LanguageRuntimeService: grpc.ServiceDefinition;
    };
    const server = new grpc.Server();
    server.addService(LanguageRuntimeService, new LanguageServer(programOf(resources)));
    const port = await promisify(server.bindAsync.bind(server))("127.0.0.1:0", grpc.ServerCredentials.createInsecure());
    const [name, apply] = [`floor-${resources}`, ["--yes", "--skip-preview"]];
    if (!combined) await this.cli(name, ["refresh", ...apply]);
    await this.cli(name, [
      "up",
      ...apply,
      `--refresh=${combined}`,
      "--client",
      `127.0.0.1:${port}`,
      "--exec-kind",
      "auto.inline",
    ]);
    server.forceShutdown();
  }

  private cli(name: string, args: string[]): Promise<unknown> {
    return promisify(execFile)(this.pulumi, [...args, "--stack", name, "--non-interactive"], {
      cwd: this.folder(name),
      maxBuffer: Infinity,
    });
  }

  private folder(name: string): string {
    const folder = join(this.dir, name);
    mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, "Pulumi.yaml"), "name: bench\nruntime: nodejs\n");
    return folder;
  }
}
