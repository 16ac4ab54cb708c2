// Usage: node .ci/summary.js FOLDER SUITE...
// FOLDER holds each step's exit code (NAME.code) and each suite's Vitest report (NAME.json).
import { readdirSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import process from "node:process";

const [folder, ...suites] = process.argv.slice(2);
const failures = [];
let passed = 0;

function testFilesOf(suite) {
  try {
    return JSON.parse(readFileSync(join(folder, `${suite}.json`), "utf8")).testResults;
  } catch {
    return [];
  }
}

for (const file of readdirSync(folder).filter((name) => name.endsWith(".code"))) {
  const step = basename(file, ".code");
  const code = Number(readFileSync(join(folder, file), "utf8"));
  const before = { passed, failed: failures.length };

  for (const { name, status, assertionResults } of testFilesOf(step)) {
    // A skipped test proves nothing, so it counts as failed.
    const others = assertionResults.filter((test) => test.status !== "passed");
    passed += assertionResults.length - others.length;
    failures.push(...others.map((test) => `${basename(name)}: ${test.fullName} (${test.status})`));
    if (status === "failed" && others.length === 0) failures.push(`${basename(name)}: failed outside its tests`);
  }

  if (failures.length > before.failed) continue;
  if (code !== 0) failures.push(`${step}: exit code ${code}`);
  else if (suites.includes(step) && passed === before.passed) failures.push(`${step}: ran no test`);
}

for (const failure of failures) process.stdout.write(`FAILED ${failure}\n`);
process.stdout.write(`${passed} passed, ${failures.length} failed\n`);
process.exitCode = failures.length > 0 || passed === 0 ? 1 : 0;
