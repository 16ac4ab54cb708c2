// An HTTP check is made by the worker, outside the sandbox. So it does no more than a program could: it keeps to the
// sandbox's ports, sends no credentials, follows no redirect, and reads nothing but the status.
import { timeoutSecondsOf, type Check } from "../../model/checks/check.js";
import type { Reading } from "../../model/checks/measurement.js";
import { fillUrl } from "../../model/checks/template.js";
import { Masker, secretsInUrls } from "../../model/text/mask.js";
import { networkErrorOf, withTimeout } from "../../network/request.js";
import type { Subject } from "./subject.js";

/** These errors tell of the worker and its network, and not of the stack. */
const localErrors = ["EAI_AGAIN", "ENETUNREACH", "ENETDOWN", "EMFILE", "ENFILE", "EADDRNOTAVAIL"];

export async function measureHttp(subject: Subject, check: Check, template: string): Promise<Reading> {
  const filled = fillUrl(template, ...(await subject.valuesFor(template)));
  const sent = new Masker(secretsInUrls(filled.shown)).text(filled.shown);
  const inconclusive = (message: string): Reading => ({ outcome: "inconclusive", sent, message });
  if (!URL.canParse(filled.sent)) return inconclusive("Its URL is not valid.");
  const url = new URL(filled.sent);
  if (url.username || url.password) return inconclusive("Its URL has a login. Use a command for that.");
  const port = Number(url.port) || (url.protocol === "https:" ? 443 : 80);
  if (subject.context.codeCache.sandbox?.launcher.closedPorts.includes(port)) {
    return inconclusive("Its port is closed to programs by the sandbox.");
  }

  const seconds = timeoutSecondsOf(check);
  try {
    const status = await withTimeout(seconds, subject.signal, async (signal) => {
      const response = await fetch(url, { redirect: "manual", signal });
      await response.body?.cancel().catch(() => undefined);
      return response.status;
    });
    return { ...judge(check, status), sent };
  } catch (error) {
    subject.signal.throwIfAborted();
    const { code, port: triedPort = port } = networkErrorOf(error);
    if (code === "timeout") return { outcome: "failed", sent, message: `There was no answer in ${seconds} s.` };
    // A connection to another port was one to the worker's proxy.
    if (!code || localErrors.includes(code) || triedPort !== port) {
      return inconclusive(`The worker could not send the request${code ? ` (${code})` : ""}.`);
    }
    return { outcome: "failed", sent, message: `There was no answer (${code}).` };
  }
}

function judge({ status: expected }: Check, status: number): Reading {
  const statuses = expected === undefined ? undefined : [expected].flat();
  if (statuses ? statuses.includes(status) : status >= 200 && status < 300) {
    return { outcome: "passed", value: status, message: `It answered ${status}.` };
  }
  const hint = status >= 300 && status < 400 ? " A redirect is not followed." : "";
  const message = `It answered ${status}, not ${statuses?.join(" or ") ?? "2xx"}.${hint}`;
  return { outcome: "failed", value: status, message };
}
