// Just enough of gRPC for a provider: single messages over HTTP/2, without compression. Nearly every deployment in the
// tests starts a provider, and with the gRPC library that would take twice the time.
import { Buffer } from "node:buffer";
import { once } from "node:events";
import { connect, createServer } from "node:http2";
import { createRequire } from "node:module";
import process from "node:process";

/** Loads the message classes of Pulumi's SDK, without the SDK itself. */
export const requireFromSdk = createRequire(createRequire(import.meta.url).resolve("@pulumi/pulumi/package.json"));
export const { Struct } = requireFromSdk("google-protobuf/google/protobuf/struct_pb");
export const { Empty } = requireFromSdk("google-protobuf/google/protobuf/empty_pb");
export const { PluginInfo } = requireFromSdk("./proto/plugin_pb");
export const proto = requireFromSdk("./proto/provider_pb");

const status = { ok: 0, unknown: 2, unimplemented: 12 };
const contentType = { "content-type": "application/grpc" };
/** Before each message come a byte that says whether it is compressed, and four with its length. */
const PREFIX_BYTES = 5;

function withPrefix(message) {
  const bytes = message.serializeBinary();
  const prefix = Buffer.alloc(PREFIX_BYTES);
  prefix.writeUInt32BE(bytes.length, 1);
  return Buffer.concat([prefix, bytes]);
}

async function answer(stream, name, method, body) {
  function refuse(code, text) {
    const outcome = { "grpc-status": code, "grpc-message": encodeURI(text.toWellFormed()) };
    if (!stream.destroyed) stream.respond({ ...contentType, ...outcome }, { endStream: true });
  }
  if (!method) return refuse(status.unimplemented, `The provider does not implement ${name}`);
  try {
    const request = (proto[`${name}Request`] ?? Empty).deserializeBinary(new Uint8Array(body.subarray(PREFIX_BYTES)));
    const response = withPrefix(await method(request));
    stream.respond(contentType, { waitForTrailers: true });
    stream.on("wantTrailers", () => stream.sendTrailers({ "grpc-status": status.ok })).end(response);
  } catch (error) {
    refuse(status.unknown, error.message);
  }
}

/** Serves these methods of `pulumirpc.ResourceProvider`, and prints the port for the engine. */
export function serve(methods) {
  // Beyond this many megabytes under way, Node would refuse further calls.
  const server = createServer({ maxSessionMemory: 4096 });
  server.on("stream", (stream, headers) => {
    const name = headers[":path"].replace("/pulumirpc.ResourceProvider/", "");
    const chunks = [];
    // The engine may give up a call, or be killed.
    stream.on("error", () => {});
    stream.on("data", (chunk) => chunks.push(chunk));
    stream.on("end", () => answer(stream, name, methods[name], Buffer.concat(chunks)));
  });
  server.listen(0, "127.0.0.1", () => process.stdout.write(`${server.address().port}\n`));
}

/** Adds a line to the output of the engine, whose address is among a provider's arguments. */
export async function logToEngine(text) {
  const { LogRequest, LogSeverity } = requireFromSdk("./proto/engine_pb");
  const session = connect(`http://${process.argv.find((arg) => /^127\.0\.0\.1:\d+$/.test(arg))}`);
  const call = session.request({ ":method": "POST", ":path": "/pulumirpc.Engine/Log", te: "trailers", ...contentType });
  call.resume().end(withPrefix(new LogRequest().setSeverity(LogSeverity.INFO).setMessage(text)));
  const [trailers] = await once(call, "trailers").finally(() => session.close());
  if (Number(trailers["grpc-status"]) !== status.ok) throw new Error(`The engine refused a line of the log.`);
}
