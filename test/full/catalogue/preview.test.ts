import { expect, test } from "vitest";
import { declare } from "./support/mocks.js";

const privateKey = "-----BEGIN PRIVATE KEY-----\nAAAA\n-----END PRIVATE KEY-----\n";
const token = "t".repeat(64);

test.each([
  ["gke-cluster", {}],
  ["aks-cluster", {}],
  ["cloudsql-app", {}],
  ["k0s-cluster", { secrets: { privateKey }, inputs: { name: undefined } }],
  ["hetzner-cluster", { secrets: { token } }],
  ["hetzner-addons", { secrets: { token } }],
  ["wireguard-gateway", {}],
  ["ssh-bootstrap", { secrets: { privateKey } }],
  ["ec2-host", { inputs: { dns: { zoneId: "0".repeat(32), name: "a.example.com" } } }],
])("%s: a first preview is whole, every plugin is declared, and no default cluster is used", async (name, request) => {
  const { default: program } = await import(`../../../catalogue/programs/${name}.ts`);
  const [preview, up] = [await declare(program, { ...request, preview: true }), await declare(program, request)];
  const urns = ({ resources }: typeof up) => resources.map(({ urn }) => urn).sort();
  expect(urns(preview)).toEqual(urns(up));

  const custom = up.resources.filter(({ options, type }) => options.custom && !type.startsWith("pulumi:"));
  const inputs = { ...program.example, ...("inputs" in request && request.inputs) };
  const plugins = Array.isArray(program.plugins) ? program.plugins : program.plugins(inputs);
  expect(new Set(plugins)).toEqual(new Set(custom.map(({ type }) => type.split(":")[0])));
  for (const { type, urn, options } of custom) {
    if (type.startsWith("kubernetes:")) expect(options.provider, urn).toContain("pulumi:providers:kubernetes::");
  }
});

test.each(["gke-cluster", "cloudsql-app"])(
  "%s turns on the Cloud Resource Manager API before all else in the project",
  async (name) => {
    const { default: program } = await import(`../../../catalogue/programs/${name}.ts`);
    const run = await declare(program);
    const inProject = run.resources.filter(({ type }) => type.startsWith("gcp:"));
    const api = inProject.find(({ inputs }) => inputs.service === "cloudresourcemanager.googleapis.com")!;
    expect(inProject.filter((resource) => !run.waits(resource, api))).toEqual([api]);
  },
);
