// The one place that turns the text of Pulumi's errors into codes.
import type { Failure } from "../../model/deployments/deployment.js";
import { failure } from "../../model/deployments/status.js";
import type { ErrorCode } from "../../model/errors.js";
import { isThrottling } from "../../model/failures/throttling.js";
import { parseUrn } from "../../model/names.js";
import { excerpt } from "../../model/text/printable.js";
import { STACK_TYPE } from "../../state/snapshot.js";

const LONGEST_MESSAGE = 2000;
const MOST_FAILED_RESOURCES = 20;

/** Errors of the CLI itself. They come before the engine starts on any resource. */
const cliErrors: { pattern: RegExp; code: ErrorCode; advice?: string }[] = [
  { pattern: /the stack is currently locked by|\[409\] Conflict: Another update/, code: "locked" },
  // This is how the CLI fails on a lock file that a kill has left empty.
  { pattern: /^(could not create stack: )?unexpected end of JSON input$/, code: "locked" },
  {
    pattern: /failed to load checkpoint: EOF/,
    code: "engine_failed",
    advice: "(If the stack's .json.attrs file is empty, delete that file.)",
  },
  {
    pattern: /incorrect passphrase|passphrase must be set/,
    code: "passphrase",
    advice: "Check PULUMI_CONFIG_PASSPHRASE on the worker.",
  },
  // In the old layout a stack's name has no project, so the CLI refuses the slashes. Later versions refuse the layout.
  {
    pattern: /Legacy DIY state is|a stack name may only contain .*invalid character '\/'/,
    code: "backend_mismatch",
    advice:
      "The backend has Pulumi's old layout, with no folder for each project. Back it up, and run " +
      "`pulumi state upgrade` on it with a Pulumi CLI up to 3.274.1.",
  },
  { pattern: /no stack named/, code: "stack_not_found" },
  {
    pattern: /no language plugin|could not find.*pulumi-language/i,
    code: "tool_missing",
    advice: "Install the full Pulumi CLI on the worker.",
  },
];

const temporaryErrors = [
  // The network.
  /connection reset|ECONNRESET|ETIMEDOUT|EAI_AGAIN|i\/o timeout|TLS handshake timeout|temporary failure in name/i,
  // Any hint of throttling. Only calls that are safe to repeat are tried again, so a false match costs little.
  /throttl/i,
  // An overloaded server. A number counts only beside a word that makes it an HTTP status.
  /service unavailable|bad gateway|gateway time-?out/i,
  /(status|code|error|HTTP)\W{1,3}50[234]\b|\b50[234] HTTP/i,
];

/** Whether the error is clearly temporary, so that the same call may well succeed in a moment. */
export function isTemporary(text: string): boolean {
  return isThrottling(text) || temporaryErrors.some((pattern) => pattern.test(text));
}

/** Whether the provider died or gave up in the middle of a call. The cloud may have carried the call out. */
export function isCutOff(text: string): boolean {
  return /error reading from server|transport is closing|connection is (closing|shut down)|context cancel+ed/i.test(
    text,
  );
}

/** Whether the CLI says that it crashed, or that it could not write its state or release its lock. */
export function reportsUncleanEnd(text: string): boolean {
  const crashed = /encountered a fatal error|^panic: |fatal error: /m;
  const unfinished = /problem deleting the lock|(saving|failed to save) snapshot/;
  return crashed.test(text) || unfinished.test(text);
}

/** What is known about a failed command. All of it is masked. */
export interface Evidence {
  /** The engine's error diagnostics, each with the URN of the resource that it is about. */
  errors: { urn?: string; message: string }[];
  /** The error that the program host reported. */
  program?: string;
  /** The end of what a project's own process wrote to its error output. */
  errorOutput?: string[];
  /** The folders that match the top of the user's repository. Paths in errors are shown relative to them. */
  codeFolders?: string[];
  stderr: string;
  /** Whether the engine got as far as a resource. */
  started: boolean;
}

/** Names the cause of a failure: a resource and its provider's message, or else the program's error, or the CLI's. */
export function explain(reported: Evidence): Failure {
  const errors = reported.errors.map((error) => ({ ...error, message: withOwnAdvice(error.message) }));
  const evidence = { ...reported, errors };
  const resourceFailure = failureOfResources(evidence.errors);
  if (resourceFailure) return resourceFailure;

  if (/^error: no changes were expected/m.test(evidence.stderr)) {
    const cause = "The stack's version is not the code of its last update, so a repair would ship new code.";
    return failure("program_changed", `${cause} Deploy the stack, or start a rollout.`);
  }

  const text = shorten(engineMessage(evidence));
  // Once the engine has started, the text may be a provider's or a program's, which must not pass for the CLI's.
  const known = evidence.started ? undefined : cliErrors.find(({ pattern }) => pattern.test(text));
  if (known) return failure(known.code, known.advice ? `${text} ${known.advice}` : text);
  const programError = evidence.program ?? errorOfProject(evidence);
  if (programError) return failure("program_failed", shorten(asInRepository(programError, evidence.codeFolders)));
  return failure("engine_failed", text || "The Pulumi CLI failed without a message.");
}

/** Pulumi advises `pulumi up` or `pulumi state unprotect`, and neither can write a state that is in the store. */
function withOwnAdvice(message: string): string {
  const advice =
    /To unprotect the resource, [^]*?run `pulumi up`(, or use the command:\s*`pulumi state unprotect .*`)?/g;
  const own = "Unprotect it first, with an edit of the stack's state, or by deploying the program without `protect`.";
  return message.replace(advice, own);
}

/** A Node project's SDK sends its errors to the engine. If it could not, the program has only printed the cause. */
export function projectFailure(exit: string, errors: Evidence["errors"], errorOutput: string): string {
  const sent = engineMessage({ errors, stderr: "" });
  // Stack frames in Node and in packages are dropped, since they hide the program's own.
  return (sent || `${exit}\n${errorOutput}`).replace(/\n +at .*(node_modules\/|node:|\/dist\/engine\/host\/).*/g, "");
}

/** Finds the error of a project under Pulumi's own language host. If it could not start, the cause is in its output. */
function errorOfProject(evidence: Evidence): string | undefined {
  const message = engineMessage(evidence);
  if (/failed with an unhandled exception/.test(message)) return message;
  if (!/an unhandled error occurred: /.test(message)) return undefined;
  return [message, ...(evidence.errorOutput ?? [])].join("\n");
}

export function asInRepository(text: string, codeFolders: string[] = []): string {
  return codeFolders.reduce((rest, folder) => rest.replaceAll(`${folder}/./`, "").replaceAll(`${folder}/`, ""), text);
}

function failureOfResources(errors: Evidence["errors"]): Failure | undefined {
  const resources: Failure["resources"] = [];
  for (const { urn, message } of errors) {
    if (resources.length === MOST_FAILED_RESOURCES) break;
    if (urn && parseUrn(urn).type !== STACK_TYPE) resources.push({ urn, message: shorten(message) });
  }
  const [first] = resources;
  if (!first) return undefined;

  const { type, name } = parseUrn(first.urn);
  const otherCount = new Set(resources.map(({ urn }) => urn)).size - 1;
  const others = otherCount > 0 ? ` (and ${otherCount} more)` : "";
  return { code: "resource_failed", message: `${type} "${name}": ${first.message}${others}`, resources };
}

/** The engine's diagnostics, or if they say nothing, the CLI's error output from its first error on. */
function engineMessage({ errors, stderr }: Pick<Evidence, "errors" | "stderr">): string {
  // "update failed" and the like close every failure, and say nothing of its cause.
  const closingLine = /^\w+ (failed|cancel+ed)$/;
  const messages = errors.map(({ message }) => message.trim()).filter((message) => !closingLine.test(message));
  const firstError = Math.max(0, stderr.search(/^error: /m));
  return messages.join("\n") || stderr.slice(firstError).replace(/^error: /, "");
}

function shorten(text: string): string {
  return excerpt(text.trim(), LONGEST_MESSAGE);
}
