// Asks Prometheus for one number. Only a number outside the check's limits is a failure: all else is inconclusive.
import { attempt } from "es-toolkit";
import { z } from "zod";
import { timeoutSecondsOf, type Check } from "../../model/checks/check.js";
import type { Reading } from "../../model/checks/measurement.js";
import type { PrometheusServer } from "../../model/checks/settings.js";
import { fillQuery } from "../../model/checks/template.js";
import type { ValueSource } from "../../model/credentials/profiles.js";
import { messageOf, StackyardError } from "../../model/errors.js";
import type { Settings } from "../../model/settings.js";
import { networkErrorOf, withTimeout } from "../../network/request.js";
import { readValue } from "../../programs/files/read-value.js";
import type { Subject } from "./subject.js";

/** One series takes far less. */
const LARGEST_ANSWER = 256 * 1024;

const sampleSchema = z.tuple([z.number(), z.string()]);
const answerSchema = z.union([
  z.object({ status: z.literal("error"), error: z.string() }),
  z.object({ status: z.literal("success"), data: z.object({ resultType: z.string(), result: z.unknown() }) }),
]);

export async function measurePrometheus(subject: Subject, check: Check, name: string): Promise<Reading> {
  const { settings } = subject.context;
  const server = Object.hasOwn(settings.prometheus, name) ? settings.prometheus[name] : undefined;
  if (!server || server.projects?.includes(subject.stack.project) === false) {
    throw inconclusive(`The worker's settings have no Prometheus server "${name}" for this project.`);
  }
  const { query = "" } = check;
  const { sent, shown } = fillQuery(query, ...(await subject.valuesFor(query)));
  try {
    const { status, text } = await ask(subject, server, sent, timeoutSecondsOf(check));
    return { ...judge(check, numberIn(status, text, sent === shown)), sent: shown };
  } catch (error) {
    if (!(error instanceof StackyardError) || subject.signal.aborted) throw error;
    return { outcome: "inconclusive", sent: shown, message: error.message };
  }
}

function inconclusive(message: string): StackyardError {
  return new StackyardError("check_inconclusive", message);
}

async function ask(
  { context, signal: stop }: Subject,
  server: PrometheusServer,
  query: string,
  seconds: number,
): Promise<{ status: number; text: string }> {
  const url = `${server.url.replace(/\/+$/, "")}/api/v1/query`;
  const headers = await headersOf(server, context.settings);
  try {
    return await withTimeout(seconds, stop, async (signal) => {
      // A redirect is never followed, since the credentials would go with it.
      const request = { method: "POST", headers, body: new URLSearchParams({ query }), redirect: "manual" } as const;
      const response = await fetch(url, { ...request, signal });
      return { status: response.status, text: await readLimited(response) };
    });
  } catch (error) {
    stop.throwIfAborted();
    if (error instanceof StackyardError) throw error;
    throw inconclusive(`Prometheus did not answer (${networkErrorOf(error).code ?? "the request could not be sent"}).`);
  }
}

/** The values are read each time, so a file can be replaced while the worker runs. */
async function headersOf(server: PrometheusServer, settings: Settings): Promise<Record<string, string>> {
  const read = (source: ValueSource): Promise<string> =>
    readValue(source, settings).catch((error: unknown) => {
      throw inconclusive(`The worker lacks the credentials for Prometheus: ${messageOf(error)}.`);
    });
  const headers: Record<string, string> = {};
  for (const [name, source] of Object.entries(server.headers)) headers[name] = await read(source);
  if (server.token) headers.authorization = `Bearer ${await read(server.token)}`;
  if (server.password) {
    const login = `${server.username}:${await read(server.password)}`;
    headers.authorization = `Basic ${Buffer.from(login).toString("base64")}`;
  }
  return headers;
}

async function readLimited(response: Response): Promise<string> {
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  for await (const chunk of (response.body ?? []) as AsyncIterable<Uint8Array>) {
    bytes += chunk.length;
    if (bytes > LARGEST_ANSWER) throw inconclusive("The query gave too much. It must give one number.");
    chunks.push(chunk);
  }
  return Buffer.concat(chunks).toString();
}

/** An error of Prometheus can quote the query, so it is shown only if `isQueryPublic`. */
function numberIn(status: number, text: string, isQueryPublic: boolean): number {
  const [, answer] = attempt(() => answerSchema.parse(JSON.parse(text)));
  if (!answer) throw inconclusive(`Prometheus answered ${status}, without a result.`);
  if (answer.status === "error")
    throw inconclusive(`Prometheus refused the query${isQueryPublic ? `: ${answer.error}` : "."}`);

  const { resultType, result } = answer.data;
  const series = resultType === "vector" && Array.isArray(result) ? (result as { value?: unknown }[]) : undefined;
  if (series?.length === 0) throw inconclusive("The query gave no result.");
  if (series && series.length > 1) throw inconclusive(`The query gave ${series.length} series. It must give one.`);
  const { data: sample } = sampleSchema.safeParse(resultType === "scalar" ? result : series?.[0]?.value);
  if (!sample) throw inconclusive("The query gave a range, a histogram or text. It must give one number.");
  const value = Number(sample[1]);
  if (!Number.isFinite(value)) throw inconclusive(`The query gave ${sample[1]}.`);
  return value;
}

function judge({ min = -Infinity, max = Infinity }: Check, value: number): Reading {
  const gave = `The query gave ${Number(value.toPrecision(6))}`;
  if (value > max) return { outcome: "failed", value, message: `${gave}, which is above ${max}.` };
  if (value < min) return { outcome: "failed", value, message: `${gave}, which is below ${min}.` };
  return { outcome: "passed", value, message: `${gave}.` };
}
