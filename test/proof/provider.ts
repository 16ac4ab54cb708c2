// A provider whose answers depend only on the operation, so that both backends get the same ones.
import { isEqual } from "es-toolkit";
import { addService, Empty, fromSdk, grpc, PluginInfo, Struct, type Message } from "./grpc.js";
import type { Operation } from "./sequence.js";

const proto = fromSdk("./proto/provider_pb");
const { ResourceProviderService } = fromSdk("./proto/provider_grpc_pb");
const { Status } = fromSdk("./proto/status_pb");
const { Any } = fromSdk("google-protobuf/google/protobuf/any_pb");

/** One run of the CLI, as its provider and its program see it. */
export interface Scene {
  operation: Operation;
  /** What the engine has asked of the provider, and has answered the program. */
  seen: string[];
  /** Set once the operation's trouble has struck. */
  hasStruck: boolean;
  /** Called while the engine waits for a create or an update. It deletes in a random order. */
  onChange(): Promise<void>;
  signal(name: NodeJS.Signals): void;
  exited: Promise<unknown>;
}

export function addProvider(server: Message, scene: Scene) {
  const { number, trouble, gone, drifted } = scene.operation;
  let calls = 0;
  let acknowledgeCancel = () => {};
  const nameIn = (request: Message) => request.getUrn().split("::").at(-1);

  async function operate(call: string, request: Message, id: string, properties?: Message) {
    scene.seen.push(`${call} ${request.getUrn()} ${id}`);
    // A journal keeps each finished step of a refresh, and `file://` none until the last.
    if (call === "read" && trouble?.kind === "kill") return;
    if (call === "create" || call === "update") await scene.onChange();
    calls += 1;
    if (calls !== trouble?.at || trouble.kind === "program error") return;
    scene.hasStruck = true;
    if (trouble.kind === "kill") {
      scene.signal("SIGKILL");
      await scene.exited;
    } else if (trouble.kind === "cancel") {
      const acknowledged = new Promise<void>((resolve) => (acknowledgeCancel = resolve));
      scene.signal("SIGINT");
      await Promise.race([acknowledged, scene.exited]);
    } else {
      throw trouble.kind === "partial failure" && properties ? partialFailure(id, properties) : new Error("refused");
    }
  }

  addService(server, ResourceProviderService, {
    getPluginInfo: () => new PluginInfo().setVersion("1.0.0"),
    attach: () => new Empty(),
    cancel() {
      acknowledgeCancel();
      return new Empty();
    },
    configure: () => new proto.ConfigureResponse().setAcceptsecrets(true),
    checkConfig: (request) => new proto.CheckResponse().setInputs(request.getNews()),
    check: (request) => new proto.CheckResponse().setInputs(request.getNews()),
    diffConfig: diff,
    diff,
    async create(request) {
      const id = `${nameIn(request)}-${number}`;
      await operate("create", request, id, request.getProperties());
      return new proto.CreateResponse().setId(id).setProperties(request.getProperties());
    },
    async update(request) {
      await operate("update", request, request.getId(), request.getNews());
      return new proto.UpdateResponse().setProperties(request.getNews());
    },
    async delete(request) {
      await operate("delete", request, request.getId());
      return new Empty();
    },
    async read(request) {
      await operate("read", request, request.getId());
      if (gone.includes(nameIn(request))) return new proto.ReadResponse();
      const live = { value: 0, zone: 0, ...request.getProperties()?.toJavaScript() };
      if (drifted.includes(nameIn(request))) live.value += 100;
      const properties = Struct.fromJavaScript(live);
      return new proto.ReadResponse().setId(request.getId()).setProperties(properties).setInputs(properties);
    },
  });
}

function diff(request: Message) {
  const [olds, news] = [request.getOlds().toJavaScript(), request.getNews().toJavaScript()];
  const changed = ["value", "zone", "link", "secret"].filter((key) => !isEqual(olds[key], news[key]));
  const { DIFF_SOME, DIFF_NONE } = proto.DiffResponse.DiffChanges;
  return new proto.DiffResponse()
    .setChanges(changed.length > 0 ? DIFF_SOME : DIFF_NONE)
    .setDiffsList(changed)
    .setReplacesList(changed.filter((key) => key === "zone" || key === "link"));
}

/** The resource exists, and has not become ready. */
function partialFailure(id: string, properties: Message) {
  const failed = new proto.ErrorResourceInitFailed().setId(id).setProperties(properties).setInputs(properties);
  const details = new Any();
  details.pack(failed.setReasonsList(["not ready"]).serializeBinary(), "pulumirpc.ErrorResourceInitFailed");
  const status = new Status().setCode(grpc.status.UNKNOWN).setMessage("not ready").setDetailsList([details]);
  const metadata = new grpc.Metadata();
  metadata.add("grpc-status-details-bin", Buffer.from(status.serializeBinary()));
  return Object.assign(new Error("not ready"), { metadata });
}
