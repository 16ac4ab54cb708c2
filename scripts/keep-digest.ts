// Records that catalogue programs still behave as released, so that they keep their digests.
// Usage: npm run keep-digest -- NAME...
// A program with no row gets one, with its present digest. Do that for each such program when you make a release.
import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { catalogueTextHash } from "../programs/registry/catalogue.js";
import { releasedDigests } from "../programs/registry/released-digests.js";

const root = join(import.meta.dirname, "..");
const tableFile = join(root, "programs", "registry", "released-digests.ts");

const names = process.argv.slice(2);
if (names.length === 0) {
  console.error("Name the catalogue programs whose behaviour is unchanged: npm run keep-digest -- NAME...");
  process.exit(2);
}

const table = { ...releasedDigests };
for (const name of names) {
  const textHash = await catalogueTextHash(join(root, "dist", "catalogue", "programs", `${name}.js`));
  const digest = table[name]?.digest ?? textHash;
  table[name] = { digest, textHash };
  console.log(`${name} keeps the digest ${digest}`);
}

const rows = Object.entries(table)
  .map(([name, row]) => `  "${name}": { digest: "${row.digest}", textHash: "${row.textHash}" },\n`)
  .sort();
const source = await readFile(tableFile, "utf8");
await writeFile(tableFile, source.replace(/= \{\n.*\};/s, `= {\n${rows.join("")}};`));
