// Serves a provider that works on plain objects, in which a secret has its wrapper. It answers the engine as a provider
// that is built on the SDK does.
import { Empty, PluginInfo, proto, serve, Struct } from "./grpc.mjs";

const secretSignature = "4dabf18193072939515e22adb298388d";

/** A value without its secrets' wrappers. */
export function plain(value) {
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map(plain);
  if (secretSignature in value) return plain(value.value);
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, plain(item)]));
}

const oldsAndNews = (request) => [request.getOlds().toJavaScript(), request.getNews().toJavaScript()];
const propertiesOf = (request) => request.getProperties().toJavaScript();

/** A read finds each resource as the state has it. */
export function serveStandIn(provider) {
  serve({
    getPluginInfo: () => new PluginInfo().setVersion(provider.version),
    getSchema: () => new proto.GetSchemaResponse().setSchema("{}"),
    cancel: () => new Empty(),
    configure: () =>
      new proto.ConfigureResponse().setAcceptsecrets(true).setAcceptresources(true).setAcceptoutputs(true),
    check(request) {
      provider.check?.(request.getUrn());
      return new proto.CheckResponse().setInputs(request.getNews());
    },
    diff(request) {
      const { changes, replaces } = provider.diff(...oldsAndNews(request));
      const { DIFF_SOME, DIFF_NONE } = proto.DiffResponse.DiffChanges;
      return new proto.DiffResponse().setChanges(changes ? DIFF_SOME : DIFF_NONE).setReplacesList(replaces);
    },
    async create(request) {
      const { id, outs } = await provider.create(request.getUrn(), propertiesOf(request));
      return new proto.CreateResponse().setId(id).setProperties(Struct.fromJavaScript(outs));
    },
    async update(request) {
      const outs = await provider.update(...oldsAndNews(request));
      return new proto.UpdateResponse().setProperties(Struct.fromJavaScript(outs));
    },
    read: (request) => new proto.ReadResponse().setId(request.getId()).setProperties(request.getProperties()),
    async delete(request) {
      await provider.delete?.(propertiesOf(request));
      return new Empty();
    },
    invoke(request) {
      const outputs = provider.invoke(request.getTok(), request.getArgs().toJavaScript());
      return new proto.InvokeResponse().setReturn(Struct.fromJavaScript(outputs));
    },
  });
}
