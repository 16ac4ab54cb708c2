// A language host that registers an operation's declarations with the engine.
import { promisify } from "node:util";
import { PROJECT, referencesOf, STACK, type Declaration } from "./declarations.js";
import { addService, fromSdk, grpc, PluginInfo, Struct, type Message } from "./grpc.js";
import { addMigrations, migrationField } from "./migrations.js";
import type { Scene } from "./provider.js";

const language = fromSdk("./proto/language_pb");
const proto = fromSdk("./proto/resource_pb");
const { LanguageRuntimeService } = fromSdk("./proto/language_grpc_pb");
const { ResourceMonitorClient, ResourceMonitorService } = fromSdk("./proto/resource_grpc_pb");

const secret = (value: string) => ({ "4dabf18193072939515e22adb298388d": "1b47061264138c4ac30d75fd1eb44270", value });

interface Registered {
  urn: string;
  id: string;
}

/** `address` gives the server's own. */
export function addProgram(server: Message, scene: Scene, address: () => string) {
  addMigrations(server, scene.operation.program);
  addService(server, LanguageRuntimeService, {
    getPluginInfo: () => new PluginInfo().setVersion("1.0.0"),
    getRequiredPlugins: () => new language.GetRequiredPluginsResponse(),
    async run(request) {
      const monitor = new ResourceMonitorClient(request.getMonitorAddress(), grpc.credentials.createInsecure(), {
        "grpc.enable_http_proxy": 0,
      });
      try {
        await new Run(monitor, scene, address()).run();
        return new language.RunResponse();
      } catch (error) {
        return new language.RunResponse().setError((error as Error).message);
      } finally {
        monitor.close();
      }
    },
  });
}

class Run {
  private readonly registered = new Map<number | undefined, Promise<Registered>>();

  constructor(
    private readonly monitor: Message,
    private readonly scene: Scene,
    private readonly address: string,
  ) {}

  async run() {
    const { program, trouble, isParallel, number } = this.scene.operation;
    const request = new proto.RegisterResourceRequest().setType("pulumi:pulumi:Stack").setName(`${PROJECT}-${STACK}`);
    const root = await this.register(request);
    for (const [index, declared] of program.entries()) {
      if (trouble?.kind === "program error" && index === trouble.at * 2) {
        this.scene.hasStruck = true;
        throw new Error("the program has a fault");
      }
      const result = this.declare(declared, root);
      this.registered.set(declared.key, result);
      if (isParallel) result.catch(() => {});
      else await result;
    }
    await Promise.all(this.registered.values());
    for (const { key, kind, value } of program)
      if (kind === "component") await this.setOutputs((await this.registered.get(key)!).urn, { value, number });
    await this.setOutputs(root.urn, { count: program.length, password: secret(`password ${number % 2}`) });
  }

  private async declare(declared: Declaration, root: Registered): Promise<Registered> {
    await Promise.all(referencesOf(declared).map((key) => this.registered.get(key)));
    const { parent, provider, dependsOn, link, deletedWith, replaceWith } = declared;
    const [above = root, served, needed, linked, deleter, replacer] = await Promise.all(
      [parent, provider, dependsOn, link, deletedWith, replaceWith].map((key) => this.registered.get(key)),
    );
    const inputs = {
      value: declared.value,
      zone: declared.zone,
      ...(linked && { link: linked.id }),
      ...(declared.hasSecret && { secret: secret(`secret ${declared.value}`) }),
    };
    const request = declared.kind === "lookup" ? new proto.ReadResourceRequest() : new proto.RegisterResourceRequest();
    request.setType(declared.type).setName(declared.name).setParent(above.urn).setAcceptsecrets(true);
    request.setDependenciesList([needed?.urn, linked?.urn].filter(Boolean));
    if (served) request.setProvider(`${served.urn}::${served.id}`);
    if (declared.kind === "lookup") {
      const id = `found-${declared.key}`;
      const answer = await this.call("readResource", request.setId(id).setProperties(Struct.fromJavaScript(inputs)));
      return { urn: answer.getUrn(), id };
    }

    request.setCustom(declared.kind !== "component").setObject(Struct.fromJavaScript(inputs));
    request.setAliasurnsList(declared.aliases);
    request.setProtect(Boolean(declared.isProtected)).setRetainondelete(Boolean(declared.isRetained));
    if (declared.deleteFirst) request.setDeletebeforereplace(true).setDeletebeforereplacedefined(true);
    if (declared.isImported) request.setImportid(`imported-${declared.key}`);
    if (deleter) request.setDeletedwith(deleter.urn);
    if (replacer) request.setReplaceWithList([replacer.urn]);
    const { PropertyDependencies } = proto.RegisterResourceRequest;
    const byProperty = request.getPropertydependenciesMap().set("value", new PropertyDependencies());
    if (linked) byProperty.set("link", new PropertyDependencies().setUrnsList([linked.urn]));
    return this.register(request, migrationField(declared, this.address));
  }

  /** `more` holds encoded fields that the SDK's message does not have. */
  private async register(request: Message, more: Uint8Array = new Uint8Array()): Promise<Registered> {
    const { path, responseDeserialize } = ResourceMonitorService.registerResource;
    const send = promisify(this.monitor.makeUnaryRequest.bind(this.monitor));
    const bytes = Buffer.concat([request.serializeBinary(), more]);
    const answer = await send(path, (encoded: Buffer) => encoded, responseDeserialize, bytes);
    this.scene.seen.push(`registered ${answer.getUrn()}`);
    return { urn: answer.getUrn(), id: answer.getId() };
  }

  private setOutputs(urn: string, outputs: object) {
    const request = new proto.RegisterResourceOutputsRequest().setUrn(urn).setOutputs(Struct.fromJavaScript(outputs));
    return this.call("registerResourceOutputs", request);
  }

  private async call(method: string, request: Message) {
    const answer = await promisify(this.monitor[method].bind(this.monitor))(request);
    this.scene.seen.push(`${method} ${request.getUrn?.() ?? request.getName()}`);
    return answer;
  }
}
