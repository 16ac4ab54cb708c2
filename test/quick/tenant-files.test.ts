// Lists of tenants as people and spreadsheets save them, and lists that are printed for a spreadsheet.
import { parse } from "csv-parse/sync";
import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, expect, test, vi } from "vitest";
import { z } from "zod";
import { printList } from "../../cli/view/csv.js";
import { readTenants } from "../../files/tenants.js";
import { tempDir } from "../support/yard.js";

const dir = tempDir();
afterAll(() => rmSync(dir, { recursive: true }));

const inputs = z.object({
  title: z.string(),
  zipCode: z.string(),
  seats: z.number(),
  trial: z.boolean(),
  limits: z.object({ maxUsers: z.number() }),
  tags: z.array(z.string()),
});
const variables = { MAIL_KEY: "test-mail-key", BLANK: "" };
function read(content: string | Buffer, name = "tenants.csv") {
  writeFileSync(join(dir, name), content);
  return readTenants(join(dir, name), async () => z.toJSONSchema(inputs) as never, variables);
}
const faults = async (content: string, name?: string) =>
  (await read(content, name)).rows.flatMap(({ line, fault }) => (fault ? `${line}: ${fault}` : []));

const header = ["stack", "program", "labels.tier", "inputs.title", "inputs.zipCode", "inputs.seats", "inputs.trial"];
const rows = [
  ["shop/acme", "site", "paid", '"Müller, ""A""; Co"', "01067", "25", "true"],
  ["shop/b", "site", "", "1.10", "", "", ""],
];
const csv = (separator: string, titles = header) =>
  [titles, ...rows].map((cells) => `${cells.join(separator)}\n`).join("");
const expected = [
  {
    stack: "shop/acme",
    program: "site",
    labels: { tier: "paid" },
    inputs: { title: 'Müller, "A"; Co', zipCode: "01067", seats: 25, trial: true },
  },
  { stack: "shop/b", program: "site", inputs: { title: "1.10" } },
];
const yaml = `- stack: shop/acme
  program: &program site
  labels: { tier: paid }
  inputs: { title: 'Müller, "A"; Co', zipCode: 01067, seats: 25, trial: yes }
- { stack: shop/b, program: *program, inputs: { title: 1.10 }, labels: null }
`;

test.for(
  Object.entries({
    "clean.csv": csv(","),
    "semicolons.csv": csv(";"),
    "tabs.txt": csv("\t"),
    "windows.csv": `\ufeff${csv(";").replaceAll("\n", "\r\n")}`,
    "old-mac.csv": csv(",").replaceAll("\n", "\r"),
    "unicode.txt": Buffer.from(`\ufeff${csv("\t")}`, "utf16le"),
    "blank-rows.csv": `\n;;;;;;\n${csv(";").replaceAll("\n", "\n;;;;;;\n\n")}`,
    "title.csv": `Our "tenants, 2027;;;;;;\nStack;;;;;;\n\n${csv(";")}`,
    "separator-hint.csv": `sep=;\n${csv(";")}`,
    "upper-case.CSV": csv(
      ",",
      header.map((title) => title.toUpperCase()),
    ).replace("true", "TRUE"),
    "spaces.csv": csv(" , "),
    "quoted.csv": csv(
      ",",
      header.map((title) => `"${title}"`),
    ),
    "empty-columns.csv": csv(",")
      .replace(/^(?=.)/gm, ",")
      .replaceAll("\n", ",,\n"),
    "no-last-line-end.csv": csv(",").trim(),
    "list.yaml": yaml,
    "under-a-key": `# Tenants\nstacks:\n${yaml}`,
    "list.json": JSON.stringify(expected),
  }),
)("%s reads like a clean file", async ([name, content]) => {
  expect((await read(content, name)).rows.map(({ tenant, fault }) => fault ?? tenant)).toEqual(expected);
});

test("a cell can be a nested field, a list, config or profiles", async () => {
  const { rows } = await read(
    'stack,Inputs.Limits.MAXUSERS,inputs.tags,config.aws:region,profiles,inputs.title\nshop/a,5,"[1, b]",eu,"prod, dns",null',
  );
  expect(rows[0].tenant).toEqual({
    stack: "shop/a",
    inputs: { limits: { maxUsers: 5 }, tags: ["1", "b"], title: "null" },
    config: { "aws:region": "eu" },
    profiles: ["prod", "dns"],
  });
});

test("a point that may mark thousands is refused in a number, and kept in a text", async () => {
  expect(await faults("stack;inputs.seats\nshop/a;2.000\n")).toEqual([
    '2: inputs.seats: the point of "2.000" may mark decimals or thousands. Write 2000 for thousands, or 2.0000 for decimals',
  ]);
  const clear = await read("stack;inputs.seats;inputs.title\nshop/a;2.5;2.000\nshop/b;0.125\nshop/c;1.1250\n");
  expect(clear.rows.map((row) => row.tenant?.inputs)).toEqual([
    { seats: 2.5, title: "2.000" },
    { seats: 0.125 },
    { seats: 1.125 },
  ]);
});

test("each bad row is named with its line", async () => {
  const content =
    'A title\nstack;inputs.title;inputs.seats;labels.tier\nshop/a;"two\nlines";1\nacme;A;1\n\nshop/a;A;1\nshop/c;A;1,5\nshop/d;A;1;x;more\nshop/e;A;1;two words\n;A;1\n';
  expect(await faults(content)).toEqual([
    expect.stringMatching(/^5: .*stack: expected <project>\/<stack>/),
    "7: shop/a is on line 3 too",
    expect.stringMatching(/^8: inputs.seats: the comma of "1,5" may mark decimals or thousands/),
    expect.stringMatching(/^9: cell 5 is under no column/),
    "10: shop/e: labels.tier: a label's value is at most 200 letters, digits or signs (._:/@+-), with no spaces",
    expect.stringMatching(/^11: .*stack/),
  ]);
  expect(await faults("- stack: shop/a\n  input: {}\n- shop/b\n", "list.yaml")).toEqual([
    expect.stringMatching(/^1: .*input: unknown field/),
    expect.stringMatching(/^3: /),
  ]);
});

test.for([
  ["", /lists no stack/],
  ["stack,program\n\n", /lists no stack/],
  ["name,program\nshop/a,site\n", /header with the column "stack"/],
  ["stack,input.seats\nshop/a,1\n", /line 1: there is no column "input.seats"/],
  ["stack,dependsOn,Depends on\n", /"Depends on" is there twice/],
  ["stack,inputs.a,Inputs.A\n", /"Inputs.A" is there twice/],
  ["stack,secrets.key\nshop/a,test-value\n", /holds no secrets/],
  ['stack,inputs.title\nshop/a,"open\nshop/b,B\n', /never closed/],
  [`stack\n${"shop/a\n".repeat(20_001)}`, /20001 rows, and the limit is 20000/],
] as const)("a file is refused whole: %#", ([content, cause]) => expect(read(content)).rejects.toThrow(cause));

test("a row's settings read the same from CSV and from YAML", async () => {
  const tenant = {
    stack: "shop/app",
    dependsOn: ["shop/data", "infra/network"],
    protected: true,
    requireApproval: false,
    approvers: 2,
    readableBy: { projects: ["shop"] },
    window: { cron: "0 2 * * SAT", minutes: 240, timezone: "UTC" },
    drift: null,
  };
  const files = {
    "a.csv": `Stack;Depends on;Protected;require_approval;approvers;readableBy.projects;Window.Cron;window.minutes;drift
shop/app;shop/data, infra/network;TRUE;no;2;shop;0 2 * * SAT;240;null\n`,
    "b.csv": `stack|dependsOn|protected|requireApproval|approvers|readableBy|window|drift
shop/app|[shop/data, infra/network]|yes|false|2|{projects: [shop]}|{cron: 0 2 * * SAT, minutes: 240}|null\n`,
    "c.yaml": `- stack: shop/app
  dependsOn: [shop/data, infra/network]
  protected: yes
  requireApproval: false
  approvers: 2
  readableBy: { projects: [shop] }
  window: { cron: 0 2 * * SAT, minutes: 240 }
  drift: null
  pinned: null\n`,
    "d.json": JSON.stringify([tenant]),
  };
  for (const [name, content] of Object.entries(files)) {
    expect([name, (await read(content, name)).rows]).toEqual([name, [{ line: expect.any(Number), tenant }]]);
  }
  expect(await faults("stack,protected,window.cron\nshop/a,maybe,\nshop/b,,0 2 * * *\n")).toEqual([
    expect.stringMatching(/^2: shop\/a: protected: /),
    expect.stringMatching(/^3: shop\/b: window.minutes: /),
  ]);
});

test("a spreadsheet's own columns are named and passed over, as is a line that has only those", async () => {
  const own = [
    "Remarks",
    "Remarks",
    "Slack",
    "Draft",
    "Tool",
    "Project",
    "Label colour",
    "Version notes",
    "No.",
    "備考",
  ];
  const list = await read(`${own.join()},stack\n${own.join()},shop/a\nSum of all,,,,,,,,,,\n`);
  expect([list.ownColumns, list.rows]).toEqual([own, [{ line: 2, tenant: { stack: "shop/a" } }]]);
});

test.for([
  ["protcted", "protected"],
  ["Porgram", "program"],
  ["profile", "profiles"],
  ["Depend on", "dependsOn"],
  ["require_aproval", "requireApproval"],
  ["input.plan", "inputs.plan"],
  ["inputs_plan", "inputs.plan"],
  ["lables.tier", "labels.tier"],
  ["Labels", "labels.NAME"],
  ["window minute", "window.minutes"],
  ["window.start", "window.cron"],
])("the column %s is refused as a mistyped %s", ([title, likely]) =>
  expect(read(`stack,${title}\nshop/a,1\n`)).rejects.toThrow(`no column "${title}". Did you mean "${likely}"?`),
);

test("a shared set takes its secrets from variables, and the types of its inputs from its rows' program", async () => {
  const content = `shared:
  paid:
    selector: tier=paid
    inputs: { zipCode: 10115 }
    config: { "mail:key": { secret: true, value: { env: MAIL_KEY } } }
    secrets: { mailKey: { env: MAIL_KEY } }
  literal: { project: shop, secrets: { key: test-literal }, config: { key: { secret: true, value: test-literal } } }
  missing: { project: shop, secrets: { one: { env: NOT_THERE }, two: { env: BLANK } } }
`;
  const [paid, literal, missing] = (await read(content, "list")).sets;
  expect(paid.set).toEqual({
    selector: "tier=paid",
    inputs: { zipCode: "10115" },
    config: { "mail:key": { secret: true, value: "test-mail-key" } },
    secrets: { mailKey: "test-mail-key" },
  });
  expect(literal).toMatchObject({
    line: 7,
    fault: expect.stringMatching(/secrets.key: a list holds no.*config.key: a list/),
  });
  expect(literal.fault).not.toContain("test-literal");
  expect(missing.fault).toMatch(/NOT_THERE is not set.*BLANK is empty/);
});

test("no text of an exported list becomes a formula, under any separator", () => {
  const texts = ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", " =1", "\u001b[0m=1", "＝1", "a;=1", 'a,"b"\n=1'];
  const write = vi.spyOn(process.stdout, "write").mockImplementation(() => true);
  printList(
    texts.map((text) => ({ text, count: -1, flag: false })),
    { csv: true },
    { lines: () => [], columns: ["text", "count", "flag"] },
  );
  const [[printed]] = write.mock.calls;
  write.mockRestore();
  const [titles, ...cells] = parse(printed as string);
  expect([titles, cells[0]]).toEqual([
    ["text", "count", "flag"],
    ["'=1+1", "-1", "false"],
  ]);
  expect(cells.map(([text]) => text.startsWith("'"))).toEqual([...Array(8).fill(true), false, false]);
  expect(printed).toContain('"a;=1"');
});

test("a file that is cut in the middle of a row is refused, and one that may be cut says so", async () => {
  const whole = csv(",");
  expect(await faults(whole.slice(0, whole.indexOf("1.10") + 2))).toEqual([
    "3: the file ends in the middle of this row, after 4 of its 7 cells",
  ]);
  const texts = {
    "a.csv": whole,
    "b.csv": whole.trimEnd(),
    "c.yaml": "- stack: shop/ac",
    "d.json": '[{"stack": "shop/a"}]',
  };
  const lists = await Promise.all(Object.entries(texts).map(([name, text]) => read(text, name)));
  expect(lists.map(({ mayBeCut }) => mayBeCut)).toEqual([false, true, true, false]);
});
