import { groupBy, uniq } from "es-toolkit";
import { expect, test } from "vitest";
import { failure } from "../../../model/deployments/status.js";
import { patternOf } from "../../../model/failures/pattern.js";
import { isThrottled } from "../../../model/failures/throttling.js";
import { hashOfValue } from "../../../service/digest.js";
import { errorColumnsOf } from "../../../store/error-columns.js";
import { heldBack, tenants, tuned } from "./samples.js";

const samples = { ...tuned, ...heldBack };
const names = Object.keys(samples);
const patternsOf = (name: string) => uniq(tenants.map((tenant) => patternOf(samples[name](tenant), tenant.stack)));

test.for(names)("it is one cause for every tenant: %s", (name) => {
  const patterns = patternsOf(name);
  expect(patterns).toEqual([patterns[0]]);
});

test("no two samples have the same cause", () => {
  const alike = Object.values(groupBy(names, (name) => patternsOf(name)[0]));
  expect(alike.filter((group) => group.length > 1)).toEqual([]);
});

test("a rate limit counts as throttling, and a quota of things does not", () => {
  const throttled = names.filter((name) => tenants.some((tenant) => isThrottled(samples[name](tenant))));
  expect(throttled).toEqual(["AWS throttles, on any resource", "Google throttles", "Azure throttles"]);
});

// If this fails, the rule has changed. Stored causes would no longer match new ones, and format 11 would do something
// else than it did. So keep the present rule for that migration, and add one that works the causes out again.
test("the causes are those that stores hold", () => {
  const causes = names.map((name) => errorColumnsOf("shop/acme", "failed", samples[name](tenants[0])).cause);
  expect(hashOfValue(causes).slice(0, 16)).toBe("a67b4a26bb32a9bf");
});

test("a message of any length and content gets a cause", () => {
  for (const piece of ["", "a", ".", "/", "a.", "\n at", '"', "\0", "\ud800"]) {
    const { cause } = errorColumnsOf("shop/a", "failed", failure("program_failed", piece.repeat(1_000_000)));
    expect(cause).toMatch(/^[0-9a-f]{10}$/);
  }
});
