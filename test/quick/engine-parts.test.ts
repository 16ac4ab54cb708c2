import fc from "fast-check";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, rmSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { parseLocks, tookLock, type RecordedRun } from "../../engine/backends/locks.js";
import { explain, isTemporary } from "../../engine/events/failures.js";
import { EventReader } from "../../engine/events/reader.js";
import { killTree, MARKER, newMarker } from "../../engine/runner/processes.js";
import { describeDiff } from "../../model/deployments/diff.js";
import { advance, bandOf, measure, noProgress } from "../../model/deployments/progress.js";
import { Masker } from "../../model/text/mask.js";
import { tempDir } from "../support/yard.js";

fc.configureGlobal({ seed: 20_261_225, numRuns: 300 });

const cuts = fc.array(fc.nat(), { maxLength: 30 });
function chunked(text: string, at: number[]) {
  const edges = [0, ...at.map((n) => n % (text.length + 1)).sort((a, b) => a - b), text.length];
  return edges.slice(1).map((edge, index) => text.slice(edges[index], edge));
}

describe("the log masker", () => {
  // A small alphabet, so that secrets overlap, repeat and nearly match.
  const word = (minLength: number) =>
    fc.string({ unit: fc.constantFrom("a", "b", "\n", '"'), minLength, maxLength: 9 });

  test("hides every secret however the text is cut, and gives what it gives for the whole text", () => {
    const cases = fc
      .array(word(4), { minLength: 1, maxLength: 3 })
      .chain((secrets) =>
        fc.tuple(fc.constant(secrets), fc.array(fc.oneof(word(0), fc.constantFrom(...secrets))), cuts),
      );
    fc.assert(
      fc.property(cases, ([secrets, parts, at]) => {
        const [masker, text] = [new Masker(secrets), parts.join("")];
        const stream = masker.stream();
        const masked = chunked(text, at).map(stream.write).join("") + stream.end();
        expect(masked).toBe(masker.text(text));
        for (const secret of secrets) expect(masked).not.toContain(secret);
      }),
    );
  });

  test("masks exactly where a search from every position finds a secret", () => {
    // Without 32 letters in a row, a newline or a quote, these have no other spelling that the text could hold.
    const letters = (minLength: number, maxLength: number) =>
      fc.string({ unit: fc.constantFrom("a", "a", "a", "-"), minLength, maxLength, size: "max" });
    const cases = fc
      .array(letters(4, 24), { minLength: 1, maxLength: 3 })
      .chain((secrets) =>
        fc.tuple(fc.constant(secrets), fc.array(fc.oneof(letters(0, 20), fc.constantFrom(...secrets))), cuts),
      );
    fc.assert(
      fc.property(cases, ([secrets, parts, at]) => {
        const text = parts.join("");
        let expected = "";
        let maskedUntil = 0;
        for (let position = 0; position < text.length; position++) {
          const lengths = secrets.filter((secret) => text.startsWith(secret, position)).map(({ length }) => length);
          if (position >= maskedUntil) expected += lengths.length > 0 ? "[secret]" : text[position];
          maskedUntil = Math.max(maskedUntil, ...lengths.map((length) => position + length));
        }
        const stream = new Masker(secrets).stream();
        expect(chunked(text, at).map(stream.write).join("") + stream.end()).toBe(expected);
      }),
    );
  });

  test("copes with a secret of 900,000 equal characters, also in text that nearly matches it", () => {
    const secret = "x".repeat(900_000);
    const nearly = `${secret.slice(1)} `.repeat(3);
    const text = `${nearly}${secret.repeat(3)} end`;
    const masker = new Masker([secret]);
    const stream = masker.stream();
    const streamed =
      text
        .match(/.{1,4096}/g)
        .map(stream.write)
        .join("") + stream.end();
    expect([masker.text(text), streamed].map((masked) => masked === `${nearly}[secret] end`)).toEqual([true, true]);
  });

  test("leaves other text alone, and holds none of it back", () => {
    fc.assert(
      fc.property(
        fc.string().filter((text) => !/[§Â%w]/.test(text)),
        (text) => void expect(new Masker(["§§§§"]).stream().write(text)).toBe(text),
      ),
    );
  });

  test("knows the spellings that tools print, and a short secret as a whole value", () => {
    const key = "-----BEGIN KEY-----\nMIIEvQIBADANBgkqhkiG\nk9w0BAQEFAASCBKcwggS\n-----END KEY-----";
    const masker = new Masker(['p@ss "word"&', key, "42"]);
    const spellings = [
      'p@ss \\"word\\"&',
      'p@ss \\"word\\"\\u0026',
      "p%40ss%20%22word%22%26",
      "cEBzcyAid29yZCIm",
      "k9w0BAQEFAASCBKcwggS",
    ];
    expect(spellings.map((text) => masker.text(`<${text}>`))).toEqual(spellings.map(() => "<[secret]>"));
    expect(masker.json({ pin: "42", code: 42, note: "line 42" })).toEqual({
      pin: "[secret]",
      code: "[secret]",
      note: "line 42",
    });
  });
});

describe("the event reader", () => {
  const urnOf = (name: string) => `urn:pulumi:s::p::x:y:Z::${name}`;
  const step = (op: string, name: string, more = {}) => ({
    metadata: { op, urn: urnOf(name), new: { custom: true, inputs: {} }, ...more },
  });
  const reader = (total: number | null, phase = "up") =>
    new EventReader(phase, { band: [30, 95], total, diff: "inputs" }, new Masker(["hunter22"]));
  const lines = (events: object[]) => events.map((event) => JSON.stringify(event));

  test("skips what it cannot read, and its progress never falls", () => {
    const resources = fc.uniqueArray(
      fc.tuple(fc.string({ minLength: 1 }), fc.constantFrom("create", "update", "same")),
      { selector: ([name]) => name },
    );
    fc.assert(
      fc.property(resources, fc.option(fc.nat(12)), (made, total) => {
        const events = made.flatMap(([name, op]) => [
          { resourcePreEvent: step(op, name) },
          { laterEvent: {} },
          { resOutputsEvent: step(op, name) },
        ]);
        const log = reader(total);
        let shown = noProgress;
        const read = ["not json", "", "7", ...lines(events), '{"resourcePreEvent": {"meta'].flatMap((line) => {
          const found = log.readLine(line);
          const next = advance(shown, log.progress);
          expect(next.percent).toBeGreaterThanOrEqual(shown.percent);
          shown = next;
          return found;
        });
        expect(read).toHaveLength(2 * made.filter(([, op]) => op !== "same").length);
        expect(shown).toMatchObject({
          done: made.length,
          total: total !== null && total >= made.length ? total : null,
          current: null,
        });
        expect(shown.percent).toBeLessThanOrEqual(95);
      }),
    );
  });

  test("shows a replacement once, and masks its values", () => {
    const change = {
      old: { inputs: { zone: "a", key: "old" } },
      new: { custom: true, inputs: { zone: "b", key: "hunter22" } },
      keys: ["zone"],
    };
    for (const order of [
      ["create-replacement", "replace", "delete-replaced"],
      ["delete-replaced", "replace", "create-replacement"],
    ]) {
      const events = reader(null, "preview");
      for (const line of lines(order.map((op) => ({ resourcePreEvent: step(op, "db", change) }))))
        events.readLine(line);
      expect([...events.planned.values()].map(({ diff }) => diff)).toMatchObject([
        {
          op: "replace",
          destructive: true,
          properties: [
            { path: "key", after: "[secret]", replaces: false },
            { path: "zone", replaces: true },
          ],
        },
      ]);
    }
  });
});

test("progress stays below 100 and within its step, whatever the counts", () => {
  const steps = fc.constantFrom("refresh", "preview", "up", "destroy", "verifyHealth", "cancel");
  fc.assert(
    fc.property(
      fc.constantFrom("up", "preview", "refresh", "destroy"),
      steps,
      fc.nat(50),
      fc.option(fc.nat(50)),
      (operation, step, done, total) => {
        const band = bandOf(operation, step);
        const { percent } = measure(band, { phase: step, done, total, current: null });
        expect(Number.isInteger(percent) && percent >= band[0] && percent <= band[1] && percent < 100).toBe(true);
      },
    ),
  );
});

test("two previews are the same but for a random name, and differ for any other value", () => {
  const create = (name: string, size: number) => [
    {
      ...{ urn: "urn", type: "t", name: "logs", op: "create", destructive: false },
      properties: [{ path: "metadata", after: { name, size }, replaces: false }],
    },
  ];
  expect(describeDiff(create("logs-1a2b3c4", 1))).toBe(describeDiff(create("logs-9f8e7d6", 1)));
  expect(describeDiff(create("logs-1a2b3c4", 1))).not.toBe(describeDiff(create("logs-1a2b3c4", 2)));
});

test("a lock is ours only when its host, pid and time all match a run that has ended", () => {
  const startedAt = Date.parse("2026-01-01T10:00:00.700Z");
  const run = {
    started_at: 5,
    exited_at: 60_005,
    processes: { hostname: "w1", enginePid: 7, startedAt },
  } as RecordedRun;
  const message = (count: number) =>
    `locked by ${count} lock(s).\n  s3://b/x.json: created by a b@w1 (pid 7) at 2026-01-01T11:00:00+01:00`;
  const [lock] = parseLocks(message(1)) ?? [];
  expect([tookLock(run, lock), parseLocks(message(2))]).toEqual([true, undefined]);
  const others = [
    { hostname: "w2" },
    { pid: 8 },
    { time: "2026-01-01T09:59:00Z" },
    { time: "2026-01-01T10:02:00Z" },
    { time: "?" },
  ];
  expect(others.filter((other) => tookLock(run, { ...lock, ...other }))).toEqual([]);
  expect(tookLock({ ...run, exited_at: null }, lock)).toBe(false);
});

test("a provider's words cannot pass for the CLI's, and only clear cases count as temporary", () => {
  const locked = "error: the stack is currently locked by 1 lock(s)";
  expect(explain({ errors: [], stderr: locked, started: false }).code).toBe("locked");
  expect(explain({ errors: [{ message: locked }], stderr: "", started: true }).code).toBe("engine_failed");
  const texts = [
    "read: connection reset by peer",
    "ThrottlingException",
    "status code: 503",
    "403 Forbidden",
    "port 4290 is taken",
    "size 503",
  ];
  expect(texts.map(isTemporary)).toEqual([true, true, true, false, false, false]);
});

test("no process of a killed tree sees another die, whatever the order of their pids", async () => {
  const [dir, marker] = [tempDir(), newMarker()];
  const env = { ...process.env, [MARKER]: marker };
  // As after the pids have wrapped round, the provider comes first and its engine last.
  const provider = spawn("sleep", ["600"], { env, stdio: ["ignore", "pipe", "ignore"] });
  for (let count = 0; count < 100; count++) spawn("sleep", ["600"], { env, stdio: "ignore" });
  const script = "echo ready; read line; echo > saw-it-die";
  const engine = spawn("sh", ["-c", script], { env, cwd: dir, stdio: [provider.stdout, "pipe", "ignore"] });
  await once(engine.stdout, "data");

  expect(await killTree(marker)).toEqual([]);
  expect(readdirSync(dir)).toEqual([]);
  rmSync(dir, { recursive: true });
});
