// The gRPC side of the tests' providers. It takes the message classes from Pulumi's SDK, without loading the SDK itself.
import { createRequire } from "node:module";
import process from "node:process";
import { promisify } from "node:util";

const requireFromSdk = createRequire(createRequire(import.meta.url).resolve("@pulumi/pulumi/package.json"));
const grpc = requireFromSdk("@grpc/grpc-js");
export const { Struct } = requireFromSdk("google-protobuf/google/protobuf/struct_pb");
export const { Empty } = requireFromSdk("google-protobuf/google/protobuf/empty_pb");
export const { PluginInfo } = requireFromSdk("./proto/plugin_pb");
export const proto = requireFromSdk("./proto/provider_pb");

const handlerOf = (method) => async (call, reply) => {
  try {
    reply(null, await method(call.request));
  } catch (error) {
    reply({ code: grpc.status.UNKNOWN, details: error.message });
  }
};

/** Serves these methods of `pulumirpc.ResourceProvider`, and prints the port for the engine. */
export function serve(methods) {
  const handlers = Object.entries(methods).map(([name, method]) => [name, handlerOf(method)]);
  const server = new grpc.Server({ "grpc.max_receive_message_length": -1 });
  server.addService(requireFromSdk("./proto/provider_grpc_pb").ResourceProviderService, Object.fromEntries(handlers));
  server.bindAsync("127.0.0.1:0", grpc.ServerCredentials.createInsecure(), (_error, port) => {
    process.stdout.write(`${port}\n`);
  });
}

/** Adds a line to the output of the engine, whose address is among a provider's arguments. */
export async function logToEngine(text) {
  const { LogRequest, LogSeverity } = requireFromSdk("./proto/engine_pb");
  const { EngineClient } = requireFromSdk("./proto/engine_grpc_pb");
  const address = process.argv.find((arg) => /^127\.0\.0\.1:\d+$/.test(arg));
  const engine = new EngineClient(address, grpc.credentials.createInsecure(), { "grpc.enable_http_proxy": 0 });
  const request = new LogRequest().setSeverity(LogSeverity.INFO).setMessage(text);
  await promisify(engine.log)
    .call(engine, request)
    .finally(() => engine.close());
}
