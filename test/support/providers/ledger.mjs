// A Pulumi provider whose "cloud" is a folder. It can be slow, fail or wait on demand, and it writes down every
// operation, so that tests judge Stackyard by what the provider saw.
//
//   <cloud>/things/<id>.json   one file for each live resource
//   <cloud>/ledger.jsonl       the start and end of each operation
//   <cloud>/token              when present, the only token that the cloud accepts
//   <cloud>/fail-<op>          lines of error text: each such operation takes one and fails with it
//   <cloud>/interrupted-<pid>  written when the engine tells this provider to cancel
import { randomBytes } from "node:crypto";
import fs from "node:fs";
import { join } from "node:path";
import process from "node:process";
import { setTimeout as sleep } from "node:timers/promises";
import { Empty, PluginInfo, proto, serve, Struct } from "./grpc.mjs";

const text = { type: "string" };
const properties = { cloud: text, value: text, zone: text, gate: text, fail: text, delayMs: { type: "number" } };
const schema = {
  name: "ledger",
  version: "1.0.0",
  config: { variables: { token: { ...text, secret: true } } },
  provider: { inputProperties: { token: { ...text, secret: true } } },
  resources: { "ledger:index:Thing": { properties, inputProperties: properties } },
};

const clouds = new Set();
let token = process.env.LEDGER_TOKEN;
const fileOf = (cloud, id) => join(cloud, "things", `${id}.json`);

async function operate(op, request, props, id, change) {
  const { cloud } = props;
  clouds.add(cloud);
  const [, stack, project, name] = /^urn:pulumi:(.*?)::(.*?)::.*::(.*)$/.exec(request.getUrn());
  const entry = { op, stack: `${project}/${stack}`, urn: request.getUrn(), name, id, tag: props.tag, code: props.code };
  const note = (event) => {
    const line = { event, ...entry, engine: process.ppid, provider: process.pid, time: Date.now() };
    fs.appendFileSync(join(cloud, "ledger.jsonl"), JSON.stringify(line) + "\n");
  };
  const accepted = join(cloud, "token");
  if (fs.existsSync(accepted) && fs.readFileSync(accepted, "utf8") !== token) throw new Error("401: bad token");
  const planned = join(cloud, `fail-${op}`);
  const [failure, ...later] = fs.existsSync(planned) ? fs.readFileSync(planned, "utf8").split("\n") : [];
  if (failure) {
    fs.writeFileSync(planned, later.join("\n"));
    note("fail");
    throw new Error(failure);
  }
  const writes = op === "create" || op === "update";
  if (writes && props.fail) throw new Error(props.fail);
  // As in a real cloud, the resource exists before the call returns.
  const result = change();
  note("start");
  if (writes && props.delayMs) await sleep(props.delayMs);
  while (writes && props.gate && !fs.existsSync(join(cloud, props.gate))) await sleep(100);
  note("end");
  return result;
}

const save = (props, id) => fs.writeFileSync(fileOf(props.cloud, id), JSON.stringify(props));

serve({
  getPluginInfo: () => new PluginInfo().setVersion("1.0.0"),
  getSchema: () => new proto.GetSchemaResponse().setSchema(JSON.stringify(schema)),
  cancel() {
    for (const cloud of clouds) fs.writeFileSync(join(cloud, `interrupted-${process.pid}`), "");
    return new Empty();
  },
  configure(request) {
    const given = request.getArgs()?.toJavaScript().token;
    // A secret comes in a wrapper.
    token = given?.value ?? given ?? token;
    return new proto.ConfigureResponse();
  },
  check: (request) => new proto.CheckResponse().setInputs(request.getNews()),
  diff(request) {
    const [olds, news] = [request.getOlds().toJavaScript(), request.getNews().toJavaScript()];
    const keys = Object.keys({ ...olds, ...news }).filter((k) => JSON.stringify(olds[k]) !== JSON.stringify(news[k]));
    const { DIFF_SOME, DIFF_NONE } = proto.DiffResponse.DiffChanges;
    return new proto.DiffResponse()
      .setChanges(keys.length ? DIFF_SOME : DIFF_NONE)
      .setDiffsList(keys)
      .setReplacesList(keys.filter((key) => key === "zone"));
  },
  async create(request) {
    const [props, id] = [request.getProperties().toJavaScript(), randomBytes(6).toString("hex")];
    await operate("create", request, props, id, () => save(props, id));
    return new proto.CreateResponse().setId(id).setProperties(request.getProperties());
  },
  async update(request) {
    const [props, id] = [request.getNews().toJavaScript(), request.getId()];
    await operate("update", request, props, id, () => save(props, id));
    return new proto.UpdateResponse().setProperties(request.getNews());
  },
  async read(request) {
    const [props, id] = [request.getProperties().toJavaScript(), request.getId()];
    const file = fileOf(props.cloud, id);
    const live = await operate("read", request, props, id, () => fs.existsSync(file) && fs.readFileSync(file, "utf8"));
    if (!live) return new proto.ReadResponse();
    const struct = Struct.fromJavaScript(JSON.parse(live));
    return new proto.ReadResponse().setId(id).setProperties(struct).setInputs(struct);
  },
  async delete(request) {
    const [props, id] = [request.getProperties().toJavaScript(), request.getId()];
    await operate("delete", request, props, id, () => fs.rmSync(fileOf(props.cloud, id), { force: true }));
    return new Empty();
  },
});
