// The one table that turns the text of Pulumi's errors into codes.
import type { Failure } from "../../model/deployment.js";
import type { ErrorCode } from "../../model/errors.js";
import { parseUrn } from "../../model/names.js";

/** Errors of the CLI itself, which come before the engine starts on any resource. */
const refusals: [pattern: RegExp, code: ErrorCode, advice?: string][] = [
  [/the stack is currently locked by|\[409\] Conflict: Another update/, "locked"],
  // A lock file that a kill left empty.
  [/^(could not create stack: )?unexpected end of JSON input$/, "locked"],
  [/failed to load checkpoint: EOF/, "engine_failed", "(If the stack's .json.attrs file is empty, delete that file.)"],
  [/incorrect passphrase|passphrase must be set/, "passphrase", "Check PULUMI_CONFIG_PASSPHRASE on the worker."],
  [/no stack named/, "stack_not_found"],
  [/no language plugin|could not find.*pulumi-language/i, "tool_missing", "Install the full Pulumi CLI on the worker."],
];

/** Clearly passing: the same call may well succeed in a moment. */
const passing: RegExp = new RegExp(
  [
    "connection reset|ECONNRESET|ETIMEDOUT|EAI_AGAIN|i/o timeout|TLS handshake timeout|temporary failure in name",
    "too many requests|throttl|rate ?limit ?exceeded|RequestLimitExceeded|SlowDown",
    "service unavailable|bad gateway|gateway time-?out|(status|code|error|HTTP)\\W{1,3}(429|50[234])\\b|\\b(429|50[234]) HTTP",
  ].join("|"),
  "i",
);

/** The provider died or gave up in the middle of a call, so the cloud may have carried it out. */
const cutOff: RegExp =
  /error reading from server|transport is closing|connection is (closing|shut down)|context cancel+ed/i;

export const isPassing = (text: string): boolean => passing.test(text);
export const isCutOff = (text: string): boolean => cutOff.test(text);

/** The CLI could not finish writing its state or releasing its lock. */
export const leftMess = (text: string): boolean =>
  /encountered a fatal error|^panic: |fatal error: |problem deleting the lock|(saving|failed to save) snapshot/m.test(
    text,
  );

export interface Evidence {
  /** Error diagnostics, with the URN of the resource that each is about. */
  errors: { urn?: string; message: string }[];
  /** What the program host reported. */
  program?: string;
  stderr: string;
  /** Whether the engine got as far as a resource. */
  started: boolean;
}

/** Names the cause: a resource and its provider's message, else the program's error, else the CLI's. */
export function explain({ errors, program, stderr, started }: Evidence): Failure {
  const resources = errors
    .flatMap(({ urn, message }) =>
      urn && parseUrn(urn).type !== "pulumi:pulumi:Stack" ? { urn, message: short(message) } : [],
    )
    .slice(0, 20);
  const [first] = resources;
  if (first) {
    const { type, name } = parseUrn(first.urn);
    const others = new Set(resources.map(({ urn }) => urn)).size - 1;
    return {
      code: "resource_failed",
      message: `${type} "${name}": ${first.message}${others ? ` (and ${others} more)` : ""}`,
      resources,
    };
  }
  const told = errors
    .map(({ message }) => message.trim())
    .filter((message) => !/^\w+ (failed|cancel+ed)$/.test(message));
  const text = short(told.join("\n") || stderr.slice(Math.max(0, stderr.search(/^error: /m))).replace(/^error: /, ""));
  const refusal = started ? undefined : refusals.find(([pattern]) => pattern.test(text));
  if (refusal) return { code: refusal[1], message: `${text} ${refusal[2] ?? ""}`.trim(), resources };
  if (program) return { code: "program_failed", message: short(program), resources };
  return { code: "engine_failed", message: text || "The Pulumi CLI failed without a message.", resources };
}

const short = (text: string): string => (text.length > 2000 ? `${text.slice(0, 2000).trim()}…` : text.trim());
