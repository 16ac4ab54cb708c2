import * as pulumi from "@pulumi/pulumi";
import type { RegisterResourceRequest } from "@pulumi/pulumi/proto/resource_pb.js";
import { serializeProperties } from "@pulumi/pulumi/runtime/rpc.js";
import { getMonitor, waitForRPCs } from "@pulumi/pulumi/runtime/settings.js";
import { withLocalStorage } from "@pulumi/pulumi/runtime/state.js";
import { expect } from "vitest";
import type { JsonObject } from "../../../../model/json.js";
import type { Program } from "../../../../programs/define.js";
import { parseInputs, replaceMarked, type AnyProgram } from "../../../../programs/inputs.js";
import { computed, idFor, kubeconfigFor, lookUp, plain, secretSignature, server, type Props } from "./clouds.js";

export interface Declared {
  urn: string;
  type: string;
  name: string;
  id: string;
  /** Without secret marks. */
  inputs: Props;
  /** With them. */
  marked: Props;
  state: Props;
  options: RegisterResourceRequest.AsObject;
}

interface Request {
  /** Replaces fields of the program's example. */
  inputs?: Props;
  secrets?: Record<string, string>;
  /** A first preview: nothing that a cloud computes is known. */
  preview?: boolean;
  servers?: ReturnType<typeof server>[];
}

export function isSecret(value: unknown) {
  return typeof value === "object" && value !== null && secretSignature in value;
}

/** All of a value that state would hold unencrypted. */
function inTheClear(value: unknown) {
  return JSON.stringify(value, (_key, item) => (isSecret(item) ? "[secret]" : item));
}

/** Runs a catalogue program under Pulumi's mocks, and records what it asks of the engine. */
export async function declare<I, S>(typed: Program<I, S>, request: Request = {}) {
  const program = typed as AnyProgram;
  const inputs = JSON.parse(JSON.stringify({ ...program.example, ...request.inputs })) as JsonObject;
  const parsed = await parseInputs(program, { inputs, secrets: request.secrets ?? {} });
  if ("issues" in parsed) throw new Error(JSON.stringify(parsed.issues));
  const resources: Declared[] = [];
  const states = new Map<string, Props>();

  const mocks: pulumi.runtime.Mocks = {
    newResource({ type, name, inputs: marked, custom }) {
      if (type === "pulumi:pulumi:StackReference") {
        return { id: name, state: { outputs: { kubeconfig: kubeconfigFor("https://cluster.invalid") } } };
      }
      const inputs = plain(marked);
      const named = type.startsWith("kubernetes:") && inputs.metadata;
      const added = request.preview ? {} : computed(type, name, inputs);
      const state = { ...marked, ...added, ...(named && { metadata: { name: `${name}-0a1b2c`, ...inputs.metadata } }) };
      states.set(`${type}::${name}`, plain(state));
      return { id: custom && !request.preview ? idFor(type, name, inputs) : undefined, state };
    },
    call: ({ token, inputs }) => lookUp(token, inputs, request.servers),
  };

  const marked: Props = await withLocalStorage(async () => {
    await pulumi.runtime.setMocks(mocks, "project", "stack", request.preview ?? false, "organization");
    // The mocks are told a resource's inputs, but not its options.
    const monitor = getMonitor() as unknown as Props;
    const register = monitor.registerResource.bind(monitor);
    monitor.registerResource = (call: RegisterResourceRequest, done: (error: unknown, reply: Props) => void) =>
      register(call, (error: unknown, reply: Props) => {
        const [type, name, marked] = [call.getType(), call.getName(), call.getObject()!.toJavaScript()];
        const state = states.get(`${type}::${name}`)!;
        const [urn, id] = [reply?.getUrn(), reply?.getId()];
        resources.push({ urn, id, type, name, marked, inputs: plain(marked), state, options: call.toObject() });
        done(error, reply);
      });
    const secrets = Object.entries(parsed.secrets).map(([name, value]) => [name, pulumi.secret(value)]);
    const outputs = await program.run({
      organization: "organization",
      project: "project",
      stack: "stack",
      inputs: replaceMarked(parsed.inputs, pulumi.secret),
      secrets: Object.fromEntries(secrets),
    });
    const serialized = await serializeProperties("outputs", outputs as Props);
    await waitForRPCs();
    return serialized;
  });

  // The engine would refuse these; the mocks do not.
  expect(new Set(resources.map(({ urn }) => urn)).size).toBe(resources.length);
  const all = (type: string) =>
    resources.filter((resource) => resource.type.endsWith(`:${type}`) && resource.options.custom);
  const byUrn = new Map(resources.map((resource) => [resource.urn, resource]));
  const before = ({ options }: Declared): Declared[] =>
    [...options.dependenciesList, options.parent, options.provider.replace(/::[^:]*$/, "")]
      .flatMap((urn) => byUrn.get(urn) ?? [])
      .flatMap((resource) => [resource, ...before(resource)]);
  return {
    resources,
    all,
    one(type: string, name?: string) {
      const found = all(type).filter((resource) => name === undefined || resource.name === name);
      expect(found, `${type} ${name ?? ""}`).toHaveLength(1);
      return found[0]!;
    },
    /** Whether the engine finishes `earlier` before it starts `later`. */
    waits: (later: Declared, earlier: Declared) => before(later).includes(earlier),
    outputs: plain(marked),
    secretOutputs: Object.keys(marked).filter((name) => isSecret(marked[name])),
    /** Every input and stack output that is not marked secret, as text. */
    clear: inTheClear([marked, resources.map((resource) => resource.marked)]),
    /** What a destroy deletes without meeting a protected resource first. */
    lostOnDestroy() {
      const held = new Set(resources.filter(({ options }) => options.protect).flatMap((it) => [it, ...before(it)]));
      return resources.filter((resource) => resource.options.custom && !held.has(resource)).map(({ urn }) => urn);
    },
  };
}

export type Run = Awaited<ReturnType<typeof declare>>;

/** A run's Kubernetes objects as kubectl takes them, with the names that the provider would give. */
export function manifestOf(run: Run) {
  const objects = run.resources.filter(({ type, inputs }) => type.startsWith("kubernetes:") && inputs.kind);
  return JSON.stringify({ apiVersion: "v1", kind: "List", items: objects.map(({ state }) => state) });
}

/** A container's command, as the kubelet hands it over. */
export function commandOf(container: Props): string[] {
  return [...container.command, ...(container.args ?? [])].map((word: string) => word.split("$$").join("$"));
}
