// The tokens with which a run signs in to a cloud that trusts Stackyard as an OIDC issuer.
import type { EngineStep } from "../deployments/plan.js";
import type { CommandStep } from "../runs/run.js";

/** What a token says of the run. Each claim can be a part of the subject, which is safe since none can hold a colon. */
export interface RunClaims {
  profile: string;
  access: "read" | "write";
  project: string;
  stack: string;
  /** What the engine does with the token. The preview before an `up` is a `preview`. */
  operation: "up" | "destroy" | "preview" | "refresh" | "inspect";
}

export const subjectParts = ["profile", "access", "project", "stack", "operation"] as const;

/** The clouds limit the time from a token's `iat` to its `exp`. All three take a day. */
export const LONGEST_TOKEN_SECONDS = 86_400;

/** Describes a token that is to be signed for a profile, and written to a file of the run. */
export interface TokenOrder {
  profile: string;
  /** From the run's folder. */
  path: string;
  audience: string;
  /** With parts such as `{stack}`. */
  subject: string;
  longestSubject: number;
  lifetimeSeconds: number;
  /** For providers that read the file only once. The token then lasts until the run must have ended, if that is later. */
  outlastsRun?: boolean;
}

/** A token for a later part of a run, which goes into its file at the time `from`. */
export interface Renewal {
  path: string;
  from: number;
  token: string;
}

/** The run's folder of tokens. In its files, `RUN_FOLDER` stands for the run's folder, inside a JSON string. */
export const TOKENS_FOLDER = "tokens";
export const RUN_FOLDER = "{run folder}";
/** Azure's PKCS#12 bundle. A run's files travel as text, so this one is in base64 until it is written. */
export const CERTIFICATE_FILE = `${TOKENS_FOLDER}/azure.pfx`;

/** Only the two steps that change resources may write, and their hooks. All of them come after any approval. */
export function purposeOf(step: EngineStep | CommandStep | undefined): Pick<RunClaims, "access" | "operation"> {
  if (step === "up" || step === "beforeUp" || step === "afterUp") return { access: "write", operation: "up" };
  if (step === "destroy" || step === "beforeDestroy") return { access: "write", operation: "destroy" };
  return { access: "read", operation: step === "preview" || step === "refresh" ? step : "inspect" };
}

export function subjectOf(form: string, claims: RunClaims): string {
  return form.replace(/\{(\w+)\}/g, (_part, name: keyof RunClaims) => claims[name]);
}
