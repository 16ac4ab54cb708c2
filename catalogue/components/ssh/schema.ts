import { z } from "zod";
import { secret } from "../../../programs/define.js";
import { host, matching, port, rules, slug, text, uniqueBy, variableName } from "../common/fields.js";

// RSA keys are not accepted: the command provider would ask for SHA-1 signatures, which OpenSSH has refused since 8.8.
const hostKeyPattern = /(?:^|\s)(ssh-ed25519|ecdsa-sha2-nistp(?:256|384|521)) +([A-Za-z0-9+/]+={0,2})(?:\s|$)/;
/** The size in bytes of a whole key of each type. */
const blobLengths: Record<string, number> = {
  "ssh-ed25519": 51,
  "ecdsa-sha2-nistp256": 104,
  "ecdsa-sha2-nistp384": 136,
  "ecdsa-sha2-nistp521": 172,
};

/** A key's bytes start with the length of its type's name, and then that name. */
const typeOffset = 4;

/**
 * Takes "type key" out of a `.pub` file or an `ssh-keyscan` line, so that a changed comment reruns no step. Gives
 * undefined if the line holds no whole key.
 */
export function bareHostKey(line: string): string | undefined {
  const [, type = "", key = ""] = hostKeyPattern.exec(line) ?? [];
  const blob = Buffer.from(key, "base64");
  if (blob.length !== blobLengths[type]) return undefined;
  const typeInBlob = blob.subarray(typeOffset, typeOffset + type.length).toString();
  return typeInBlob === type ? `${type} ${key}` : undefined;
}

export const hostKeyRule = "must be an Ed25519 or ECDSA public key, as in /etc/ssh/ssh_host_ed25519_key.pub";
export const hostKey = z.string().refine(bareHostKey, hostKeyRule).describe("The host's public SSH key");

export const privateKey = matching(
  /^\s*-----BEGIN [A-Z ]*PRIVATE KEY-----\r?\n[^]+\n-----END [A-Z ]*PRIVATE KEY-----\s*$/,
  "the text of a private key file, with its line breaks",
);

export const userName = matching(/^[A-Za-z_][\w.@-]{0,63}$/, "a user name");

export const endpointShape = {
  host: host.describe("An IP address or a host name"),
  port: port.default(22).describe("The SSH port"),
  user: userName.default("root").describe("The user to log in as"),
  hostKey,
};

// The look-aheads refuse `~` alone and `~user`.
const remotePath = matching(
  /^(?!~[^/])(?!~$)[^\0\n]*[^\0\n/]$/,
  "a path with no final /: absolute, or in the home directory",
);

const copy = z
  .object({
    to: remotePath.describe("The file to write. Missing directories are made"),
    content: text.optional().describe("The file's text"),
    base64: z.base64().optional().describe("The file's bytes"),
    secretContent: secret(text).optional().describe("The file's text, kept secret"),
    mode: matching(/^[0-7]{3,4}$/, 'an octal mode such as "0644"')
      .optional()
      .describe("0644, or 0600 for secret content"),
  })
  .refine((file) => [file.content, file.base64, file.secretContent].filter((it) => it !== undefined).length === 1, {
    path: ["content"],
    error: "give exactly one of content, base64 and secretContent",
  });

const step = z
  .object({
    name: slug(50).describe("Names the step's resource and its output"),
    copy: copy.optional().describe("A file to put on the host"),
    run: text.min(1).optional().describe("A script. It stops at the first failing command or unset variable"),
    unless: text.min(1).optional().describe("A command. When it succeeds, `run` is skipped"),
    shell: z.enum(["sh", "bash"]).optional().describe("sh by default. bash adds pipefail"),
    sudo: z.boolean().optional().describe("Run as root, through passwordless sudo"),
    env: z.record(variableName, text).optional().describe("Variables for this script"),
    secretEnv: z.record(variableName, secret(text)).optional().describe("Secret variables. They imply secretOutput"),
    secretOutput: z.boolean().optional().describe("Keep what the script prints out of the log, and secret in state"),
  })
  .superRefine(
    rules((step, refuse) => {
      if ((step.copy === undefined) === (step.run === undefined)) refuse(["run"], "give exactly one of copy and run");
      for (const field of ["unless", "shell", "env", "secretEnv", "secretOutput"] as const) {
        if (step.copy && step[field] !== undefined) refuse([field], "belongs to run, not to copy");
      }
    }),
  );

export const stepsShape = {
  steps: z
    .array(step)
    .max(200)
    .superRefine(uniqueBy("name", (item) => item.name))
    .describe("Done in order. A changed step runs again, and so does each after it"),
  env: z.record(variableName, text).default({}).describe("Variables for every script"),
  path: z
    .array(remotePath.regex(/^(\/|~\/)[^:]*$/, "must start with / or ~/ and hold no colon"))
    .default([])
    .describe("Directories to put first on PATH, for every script"),
};
