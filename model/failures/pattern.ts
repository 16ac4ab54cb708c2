// Reduces an error to what it has in common with the same error on another stack: its words, without the names, IDs,
// numbers and times. Failures with one pattern have one cause. When in doubt a word is kept, because two groups for one
// problem cost less than a problem that hides in another's group.
//
// Causes are stored, so a change to this file or to throttling.ts needs a migration that works them out again.
import { uniq } from "es-toolkit";
import type { Failure } from "../deployments/deployment.js";
import { parseUrn } from "../names.js";
import { isThrottling } from "./throttling.js";

const ANY = "*";
const LONGEST_TEXT = 4000;
/** Long messages are cut, at a place that depends on the lengths of the names in them. So only their start counts. */
const MOST_WORDS = 120;

/** Errors that have nothing to do with the resource that happened to meet them first. */
const providerWide =
  /ExpiredToken|InvalidClientTokenId|invalid_grant|AADSTS\d+|cluster is unreachable|the client to provide credentials/;

/** Text that comes and goes with the count of errors, the provider's version or the place in the code. */
const noise = [
  /␛\[[\d;]*m/g,
  /^[ \t]+at .*$/gm,
  /^ {2}File ".*(\n {4}.*)*/gm,
  /\b\d+ errors? occurred:/g,
  /\b(sdk-v2\/provider2\.go:\d+|sdk\.helper_schema):/g,
  /\bapi error\b/g,
  /\b(Mon|Tue|Wed|Thu|Fri|Sat|Sun),? (\d\d? )?[A-Z][a-z]{2}\b/g,
  /\burn:pulumi:\S+/g,
];

/** A word, with the quote or the bracket before it, and the one after it. */
const wordPattern = /(["'`(]?)([\p{L}\p{N}_@%+~./:$#?&-]+)(?=(\\?["'`)])?)/gu;

/** What follows one of these says what went wrong, even if it looks like a name. */
const beforeSubject = new RegExp(
  "\\b(propert(y|ies)|field|key|variable|argument|attribute|parameter|input|module( named)?|reading|permission|action|perform" +
    "|quota|metric|column|kind|state|plugin|KeyError|webhook|cannot \\w+ resource|API group)$",
  "i",
);
const beforeStatus = /\b(status|StatusCode|code|error|HTTP|response|answered|SQLSTATE)$/i;
const beforeName = /([a-z]I[Dd]|\b([iI][dD]|(?<!module )named|[lL]ocation|[rR]esource [gG]roup))$/;

/** Such as TS2322, ORA-00942, ec2:RunInstances and Microsoft.Sql/servers/write. */
const codeWord = /^([A-Z]{2,8}-?\d{4,7}|[a-z\d-]+:[A-Z][A-Za-z]+|Microsoft\.[A-Za-z/]+)$/;
/** It has a long number, a suffix such as Pulumi gives, or a whole path. */
const generatedName = /\d{3}|-[a-z]*\d|^\/|(\/[^/]*){3}/;
const hostName = /(?<!\.googleapis)\.(com|net|org|dev|app|cloud|local|internal|svc|example|test|[a-z]{2})$/;

export function patternOf({ code, message, resources }: Failure, stackName: string): string {
  if (resources.length === 0) return `${code}\n${isThrottling(message) ? "throttled" : wordsOf(message, stackName)}`;
  const patterns = resources.map(({ urn, message }) => {
    const { type } = parseUrn(urn);
    const general = isThrottling(message) ? "throttled" : providerWide.exec(message)?.[0];
    return general ? `${type.split(":")[0]} ${general}` : `${type} ${wordsOf(message, stackName)}`;
  });
  return [code, ...uniq(patterns).sort()].join("\n");
}

/** The lines are sorted and each is kept once, since providers list their complaints in any order, and for each replica. */
function wordsOf(message: string, stackName: string): string {
  const text = noise.reduce((rest, pattern) => rest.replace(pattern, ""), message.slice(0, LONGEST_TEXT));
  const lines = new Set<string>();
  let room = MOST_WORDS;
  for (const line of text.split("\n")) {
    const words = wordsOfLine(line, stackName).slice(0, room);
    const joined = words.join(" ");
    if (words.length === 0 || lines.has(joined) || (line.endsWith("…") && lines.size > 0)) continue;
    lines.add(joined);
    room -= words.length;
  }
  return [...lines].sort().join("\n");
}

function wordsOfLine(line: string, stackName: string): string[] {
  const words: string[] = [];
  for (const [, opening, found = "", closing] of line.matchAll(wordPattern)) {
    const word = found.replace(/(?<![.:?])[.:?]+$/, "");
    if (!/[\p{L}\p{N}]/u.test(word)) continue;
    const isEnclosed = Boolean(opening && closing) && word === found;
    const isName =
      word === stackName || word.includes(`.${stackName}.`) || varies(word, words.slice(-3).join(" "), isEnclosed);
    // A list of names is the same whatever its length.
    if (!isName || words.at(-1) !== ANY) words.push(isName ? ANY : word);
  }
  return words;
}

/** Whether the word is likely to be another on another stack, or at another time. */
function varies(word: string, before: string, isEnclosed: boolean): boolean {
  if (beforeName.test(before)) return true;
  if (isEnclosed && /\b(hook|check)$/.test(before)) return false;
  if (codeWord.test(word) || (/^\d[\dA-Z]{0,4}$/.test(word) && beforeStatus.test(before))) return false;
  if (beforeSubject.test(before) && !generatedName.test(word) && (isEnclosed || !word.includes("-"))) return false;
  if (/[\d/@+%:-]/.test(word) || hostName.test(word)) return true;
  // In quotes or brackets, a word with capitals is an error's code, and one with dots is a field or a permission.
  return isEnclosed && !/[A-Z].*[A-Z]|\./.test(word);
}
