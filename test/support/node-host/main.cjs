// Stands in for Pulumi's Node language host, which no registry offers as a build. It starts the `cmd/run` of the
// project's SDK with the arguments and variables that the real host gives it, and does nothing else.
const { spawn } = require("node:child_process");
const { createRequire } = require("node:module");
const process = require("node:process");
const { split } = require("shlex");

const sdk = createRequire(require.resolve("@pulumi/pulumi"));
const grpc = sdk("@grpc/grpc-js");
const { RunResponse, GetRequiredPluginsResponse } = sdk("./proto/language_pb");
const { PluginInfo } = sdk("./proto/plugin_pb");

const ERROR_SHOWN = 32;
const engine = process.argv.at(-1);

function run({ request }, reply) {
  const { info, configMap, configsecretkeysList, ...given } = request.toObject();
  const { typescript = true, tsconfig, nodeargs = "" } = request.getInfo().getOptions().toJavaScript();
  const flags = {
    monitor: given.monitorAddress,
    engine,
    organization: given.organization,
    project: given.project,
    "root-directory": info.rootDirectory,
    stack: given.stack,
    pwd: info.programDirectory,
    parallel: given.parallel,
  };
  const args = [
    ...split(nodeargs),
    createRequire(`${info.programDirectory}/`).resolve("@pulumi/pulumi/cmd/run"),
    ...Object.entries(flags).flatMap(([name, value]) => [`--${name}`, `${value}`]),
    ...(given.dryrun ? ["--dry-run"] : []),
    info.entryPoint,
  ];
  const config = configMap.map(([key, value]) => [key.replace(":", ":config:"), value]);
  const env = {
    ...process.env,
    PULUMI_CONFIG: JSON.stringify(Object.fromEntries(config)),
    PULUMI_CONFIG_SECRET_KEYS: JSON.stringify(configsecretkeysList),
    ...(typescript && { PULUMI_NODEJS_TYPESCRIPT: "true" }),
    ...(tsconfig && { PULUMI_NODEJS_TSCONFIG_PATH: tsconfig }),
  };
  spawn("node", args, { env, stdio: "inherit" }).on("exit", (code) => {
    const response = new RunResponse().setBail(code === ERROR_SHOWN);
    reply(null, code === 0 || code === ERROR_SHOWN ? response : response.setError(`Program exited with code ${code}`));
  });
}

const server = new grpc.Server();
server.addService(sdk("./proto/language_grpc_pb").LanguageRuntimeService, {
  run,
  getPluginInfo: (_call, reply) => reply(null, new PluginInfo().setVersion("1.0.0")),
  getRequiredPlugins: (_call, reply) => reply(null, new GetRequiredPluginsResponse()),
});
server.bindAsync("127.0.0.1:0", grpc.ServerCredentials.createInsecure(), (_error, port) => {
  process.stdout.write(`${port}\n`);
});
