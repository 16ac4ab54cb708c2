// Pulumi's protocols, from its Node SDK. The proof's programs and providers run in its own process, so that an
// operation costs no more than the CLI.
import { createRequire } from "node:module";

export const fromSdk = createRequire(createRequire(import.meta.url).resolve("@pulumi/pulumi"));
export const grpc = fromSdk("@grpc/grpc-js");
export const { Struct } = fromSdk("google-protobuf/google/protobuf/struct_pb");
export const { Empty } = fromSdk("google-protobuf/google/protobuf/empty_pb");
export const { PluginInfo } = fromSdk("./proto/plugin_pb");

/** The SDK's messages have no types here. */
export type Message = ReturnType<typeof fromSdk>;

export function addService(server: Message, service: object, methods: Record<string, (request: Message) => unknown>) {
  const handlers = Object.entries(methods).map(([name, method]) => [
    name,
    async (call: Message, reply: Message) => {
      try {
        reply(null, await method(call.request));
      } catch (error) {
        const { message, metadata } = error as Message;
        reply({ code: grpc.status.UNKNOWN, details: message, metadata });
      }
    },
  ]);
  server.addService(service, Object.fromEntries(handlers));
}

export function listen(server: Message): Promise<number> {
  return new Promise((resolve, reject) =>
    server.bindAsync("127.0.0.1:0", grpc.ServerCredentials.createInsecure(), (error: Error, port: number) =>
      error ? reject(error) : resolve(port),
    ),
  );
}
