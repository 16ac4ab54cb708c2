// A component's state migration. The Node SDK in use has no messages for it, so they are encoded by their field numbers.
import type { Declaration } from "./declarations.js";
import { addService, fromSdk, type Message } from "./grpc.js";

const { BinaryReader, BinaryWriter } = fromSdk("google-protobuf");
const { Callback, CallbackInvokeResponse } = fromSdk("./proto/callback_pb");
const { CallbacksService } = fromSdk("./proto/callback_grpc_pb");

const fields = { migrations: 43, oldState: 2, newState: 1, successors: 2 };

/** The field of a registration that names its migration. */
export function migrationField({ key, migrations }: Declaration, address: string): Uint8Array {
  const writer = new BinaryWriter();
  const callback = new Callback().setTarget(address).setToken(`${key}`);
  if (Object.keys(migrations).length > 0) writer.writeBytes(fields.migrations, callback.serializeBinary());
  return writer.getResultBuffer();
}

export function addMigrations(server: Message, program: Declaration[]) {
  addService(server, CallbacksService, {
    invoke(request) {
      const { migrations } = program.find(({ key }) => `${key}` === request.getToken())!;
      return new CallbackInvokeResponse().setResponse(migrate(oldStateIn(request.getRequest_asU8()), migrations));
    },
  });
}

function oldStateIn(request: Uint8Array) {
  const reader = new BinaryReader(request);
  while (reader.nextField() && reader.getFieldNumber() !== fields.oldState) reader.skipField();
  return Buffer.from(reader.readBytes()).toString();
}

function migrate(oldState: string, migrations: Record<string, string>) {
  const present: string[] = JSON.parse(oldState).map(({ urn }: { urn: string }) => urn);
  const due = Object.entries(migrations).filter(([was, is]) => present.includes(was) && !present.includes(is));
  const writer = new BinaryWriter();
  let newState = oldState;
  for (const [was, is] of due) {
    newState = newState.replaceAll(`"${was}"`, () => `"${is}"`);
    const pair = new BinaryWriter();
    pair.writeString(1, was);
    pair.writeString(2, is);
    writer.writeBytes(fields.successors, pair.getResultBuffer());
  }
  if (due.length > 0) writer.writeBytes(fields.newState, Buffer.from(newState));
  return writer.getResultBuffer();
}
