import { appendFile, cp, mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { catalogueCodeDigest } from "../../../programs/registry/catalogue.js";
import { releasedDigests } from "../../../programs/registry/released-digests.js";

const dist = join(import.meta.dirname, "../../../dist");
const digestIn = (root: string, name: string) => catalogueCodeDigest(join(root, "catalogue/programs", `${name}.js`));

test("each program that counts as released has its released digest", async () => {
  const changed = [];
  for (const [name, { digest }] of Object.entries(releasedDigests)) {
    if ((await digestIn(dist, name)) !== digest) changed.push(name);
  }
  const advice = `The compiled text of these catalogue programs has changed: ${changed.join(", ")}.
Decide for each whether the same inputs still give the same resources.
- If they do, run: npm run keep-digest -- ${changed.join(" ")}
- If they do not, delete its row in programs/registry/released-digests.ts. Drift repairs of its stacks then stop with
  program_changed until someone runs an up.
`;
  expect(changed, advice).toEqual([]);
});

describe("in an installed package", () => {
  /** Copies the build to where npm would put it, and adds a statement to one of its files. */
  async function install(editedFile?: string) {
    const folder = await mkdtemp(join(tmpdir(), "digests-"));
    onTestFinished(() => rm(folder, { recursive: true }));
    const root = join(folder, "node_modules/stackyard/dist");
    for (const part of ["catalogue", "kubernetes", "model", "programs"]) {
      await cp(join(dist, part), join(root, part), { recursive: true });
    }
    if (editedFile) await appendFile(join(root, editedFile), "export const added = 1;\n");
    return root;
  }

  test("the digest is that of the checkout", async () => {
    expect(await digestIn(await install(), "tenant-service")).toBe(await digestIn(dist, "tenant-service"));
  });

  test.each([
    "catalogue/programs/tenant-service.js",
    "catalogue/components/tenant/service.js",
    "kubernetes/kubeconfig.js",
  ])("an edit to %s gives a new digest", async (file) => {
    expect(await digestIn(await install(file), "tenant-service")).not.toBe(await digestIn(dist, "tenant-service"));
  });

  test.each(["model/errors.js", "catalogue/components/aks/cluster.js"])("an edit to %s does not", async (file) => {
    expect(await digestIn(await install(file), "tenant-service")).toBe(await digestIn(dist, "tenant-service"));
  });
});
