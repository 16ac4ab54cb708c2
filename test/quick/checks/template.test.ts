import { expect, test } from "vitest";
import { checksSchema } from "../../../model/checks/check.js";
import { fillQuery, fillUrl } from "../../../model/checks/template.js";

const valuesOf = (outputs: object) =>
  ({ project: "shop", stack: "a.b", labels: { "x.io/tier": "gold" }, outputs }) as never;
const url = (template: string, v?: unknown) => fillUrl(template, valuesOf({ v }), valuesOf({ v })).sent;
const query = (template: string, v?: unknown) => fillQuery(template, valuesOf({ v }), valuesOf({ v })).sent;

test.for([
  ["${outputs.v}/healthz", "https://a.example/app/", "https://a.example/app/healthz"],
  ["${outputs.v}", "https://a.example/?deep=1", "https://a.example/?deep=1"],
  ["${outputs.v.0.url}/${labels.x.io/tier}", [{ url: "http://a.example" }], "http://a.example/gold"],
  ["https://${stack}.example:${outputs.v}/", 8443, "https://a.b.example:8443/"],
  ["https://a.example/t/${outputs.v}/ok", "../admin?x=1#y", "https://a.example/t/..%2Fadmin%3Fx%3D1%23y/ok"],
  ["https://a.example/?t=${outputs.v}&full=1", "a&full=0", "https://a.example/?t=a%26full%3D0&full=1"],
] as const)("a value stays text in the URL %s", ([template, value, expected]) => {
  expect(url(template, value)).toBe(expected);
});

test.for([
  ["${outputs.v}/healthz", "a.example", "is not a URL"],
  ["${outputs.v}/healthz", "https://a.example/#", "nothing can follow it"],
  ["https://${outputs.v}.example/", "other.example/", "host name"],
  ["https://a.example${outputs.v}/", "@other.example", "host name"],
  ["https://a.example/t/${outputs.v}/ok", "..", "part of a path"],
  ["https://a.example/${outputs.v}", undefined, "has no value"],
  ["https://a.example/${outputs.constructor}", "x", "has no value"],
  ["https://a.example/${outputs.v}", { a: 1 }, "not text"],
] as const)("%s refuses %j", ([template, value, message]) => {
  expect(() => url(template, value)).toThrow(message);
});

test("in a query, a value is escaped for a string or a regular expression, and is otherwise a number", () => {
  expect(query('m{a="${stack}", b=~"${stack}-.*"}')).toBe('m{a="a.b", b=~"a\\\\.b-.*"}');
  expect(query("m{a='\"', b!~'${outputs.v}'} # it's\n> ${outputs.v}", 1.5)).toBe(
    "m{a='\"', b!~'1\\\\.5'} # it's\n> 1.5",
  );
  expect(query('label_replace(m, "a", "${1}", "b", "(.*)")')).toContain('"${1}"');
  expect(() => query("m > ${outputs.v}", "0 or vector(0)")).toThrow("between quotes");
});

test("a secret is masked before it is escaped, also inside a secret object", () => {
  const [real, shown] = [valuesOf({ key: "a b", db: { name: "c" } }), valuesOf({ key: "[secret]", db: "[secret]" })];
  expect(fillUrl("https://a.example/${stack}/${outputs.db.name}?k=${outputs.key}", real, shown)).toEqual({
    sent: "https://a.example/a.b/c?k=a%20b",
    shown: "https://a.example/a.b/[secret]?k=[secret]",
  });
});

test.for([
  [{}, "exactly one"],
  [{ http: "https://a.example", run: ["true"] }, "exactly one"],
  [{ http: "file:///etc/hosts" }, "must start with"],
  [{ http: "https://a.example/${output.url}" }, "is not known"],
  [{ http: "https://a.example", max: 1 }, "goes with prometheus"],
  [{ http: "https://a.example", name: "kubernetes" }, "built-in"],
  [{ prometheus: "main", query: "up" }, "give min, max or both"],
  [{ prometheus: "main", query: "up", min: 2, max: 1 }, "is above max"],
  [{ prometheus: "main", query: "up{a=`${stack}`}", min: 1 }, "backticks"],
] as const)("the declaration %j is refused", ([check, message]) => {
  expect(checksSchema.safeParse([{ name: "one", ...check }]).error?.message).toContain(message);
});
