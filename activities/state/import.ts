// Has a provider read a resource to import. That happens in a scratch backend that holds only the resource and its
// provider, so the real state is written once at the end, or not at all. Unlike `pulumi import`, this needs no schema,
// and a preview shows what the provider really has.
import { isEqual, omit, once, pick } from "es-toolkit";
import { randomUUID } from "node:crypto";
import { readFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import { SCRATCH_BACKEND } from "../../engine/credentials/environment.js";
import { exportStack, withShell } from "../../engine/pulumi.js";
import type { Layout } from "../../engine/workspace/workspace.js";
import type { JsonObject } from "../../model/json.js";
import { isDefaultProvider, parseUrn } from "../../model/names.js";
import type { SecretsHeader } from "../../model/runs/run.js";
import { isSecretConfig, secretsInConfig } from "../../model/stacks/config.js";
import type { ImportEdit } from "../../model/state/request.js";
import { plainSecret } from "../../model/text/mask.js";
import { pathOnDisk } from "../../programs/packages/installed.js";
import type { OpenProject } from "../../service/versions/open.js";
import { PROVIDER_PREFIX, resourcesOf, STACK_TYPE, type Resource } from "../../state/snapshot.js";
import { inlineStackFile } from "../config/stack-file.js";
import type { Session } from "../session/session.js";
import { nameSome, refusal, type Importer } from "./edit.js";
import { findState } from "./read.js";

export function importerFor(session: Session): Importer {
  const readDecrypted = once(async () => resourcesOf(await findState(session, true)));
  return async (edit, resources) => {
    const parent = parentFor(edit, resources);
    const known = providerFor(edit, resources);
    const provider = known ? withPlainSecrets(known, await readDecrypted()) : defaultProvider(session, edit);
    const inputs = edit.inputs ?? {};
    const { type } = parseUrn(edit.urn);
    const asked = {
      urn: edit.urn,
      type,
      custom: true,
      id: edit.id,
      provider: `${provider.urn}::${provider.id}`,
      inputs,
      outputs: inputs,
    };
    const alone = pick(provider, ["urn", "type", "custom", "id", "inputs", "outputs"]) as Resource;
    const read = (await refreshApart(session, [alone, asked])).find(({ urn }) => urn === edit.urn);
    if (!read) throw refusal(`The provider finds no ${type} with the ID ${edit.id}.`);
    const imported = parent ? { ...read, parent } : read;
    return known ? [imported] : [provider, imported];
  };
}

function parentFor({ urn, parent }: ImportEdit, resources: Resource[]): string | undefined {
  const typesOf = (of: string): string[] => (of.split("::")[2] ?? "").split("$");
  const expected = parent === undefined || parseUrn(parent).type === STACK_TYPE ? [] : typesOf(parent);
  if (!isEqual(typesOf(urn).slice(0, -1), expected)) {
    throw refusal(
      `The types before the last $ of ${urn} must be those of its parent. Say which resource is its parent.`,
    );
  }
  if (parent === undefined) return resources.find(({ type }) => type === STACK_TYPE)?.urn;
  if (resources.some((resource) => resource.urn === parent)) return parent;
  throw refusal(`The state has no resource ${parent}.`);
}

function packageOf({ urn }: ImportEdit): string {
  return parseUrn(urn).type.split(":")[0] ?? "";
}

/** Undefined if the state has no provider of the resource's package. */
function providerFor(edit: ImportEdit, resources: Resource[]): Resource | undefined {
  const type = PROVIDER_PREFIX + packageOf(edit);
  const providers = resources.filter((resource) => resource.type === type && !resource.delete);
  if (edit.provider !== undefined) {
    const named = providers.find(({ urn }) => urn === edit.provider);
    if (named) return named;
    throw refusal(`The state has no ${type} ${edit.provider}.`);
  }
  const chosen = providers.findLast(({ urn }) => isDefaultProvider(urn));
  if (chosen || providers.length <= 1) return chosen ?? providers[0];
  throw refusal(`The stack has several providers for it: ${nameSome(providers)}. Say which one to use.`);
}

function withPlainSecrets(provider: Resource, decrypted: Resource[]): Resource {
  const { inputs = {}, outputs = {} } =
    decrypted.find(({ type, id }) => type === provider.type && id === provider.id) ?? provider;
  return { ...provider, inputs, outputs };
}

/** Builds the default provider as the engine would, from the stack's saved config. */
function defaultProvider({ stack, spec, profiles }: Session, edit: ImportEdit): Resource {
  const name = packageOf(edit);
  const inputs: JsonObject = {};
  for (const [key, value] of Object.entries({ ...profiles.config, ...spec.config })) {
    if (!key.startsWith(`${name}:`)) continue;
    const given = isSecretConfig(value) ? value.value : value;
    const text = typeof given === "string" ? given : JSON.stringify(given);
    const isSecret = secretsInConfig(value).length > 0 || !Object.hasOwn(spec.config, key);
    inputs[key.slice(name.length + 1)] = isSecret ? plainSecret(text) : text;
  }
  const version = spec.check?.plugins.find((plugin) => plugin.name === name)?.version;
  if (version) inputs.version = version;
  const urn = `urn:pulumi:${stack.stack}::${stack.project}::${PROVIDER_PREFIX}${name}::default`;
  return { urn, type: PROVIDER_PREFIX + name, custom: true, id: randomUUID(), inputs, outputs: inputs };
}

/** Returns the resources as their providers have read them, with their secrets in the clear. */
async function refreshApart(session: Session, resources: Resource[]): Promise<Resource[]> {
  const { context, layout, stack, userProject } = session;
  const env = { ...layout.env, PULUMI_BACKEND_URL: SCRATCH_BACKEND, PULUMI_CONFIG_PASSPHRASE: randomUUID() };
  const project = { name: stack.project, runtime: "nodejs", plugins: { providers: localProvidersOf(userProject) } };
  const apart = {
    ...layout,
    env: omit(env as Layout["env"], ["PULUMI_CONFIG_PASSPHRASE_FILE", "PULUMI_ACCESS_TOKEN"]),
    files: { ...layout.files, "Pulumi.json": JSON.stringify(project) },
  };
  const sensitive = [...session.sensitive, ...session.stateSecrets];
  return withShell({ pulumi: context.pulumi, workRoot: context.workRoot, layout: apart, sensitive }, async (shell) => {
    await shell.run(["stack", "init", stack.stack]);
    const header = JSON.parse(await readFile(join(shell.cwd, inlineStackFile(stack.stack)), "utf8")) as SecretsHeader;
    const secrets_providers = { type: "passphrase", state: { salt: header.encryptionsalt } };
    await shell.run(["stack", "import"], JSON.stringify({ version: 3, deployment: { secrets_providers, resources } }));
    await shell.run(["refresh", "--yes", "--skip-preview", "--suppress-outputs"]);
    return resourcesOf(await exportStack(shell, stack.stack, true));
  });
}

/** The providers that a project keeps in its own folders. */
function localProvidersOf(opened: OpenProject | undefined): { name: string; path: string }[] {
  if (!opened) return [];
  const { project, files, version } = opened;
  const folder = files.place ? pathOnDisk(files.place, version.layout.entry) : project.folder;
  return Object.entries(project.localProviders).map(([name, path]) => ({ name, path: resolve(folder, path) }));
}
