import { readFile } from "node:fs/promises";
import { join } from "node:path";
import type { Shell } from "../../engine/pulumi.js";
import type { JsonObject } from "../../model/json.js";
import type { SecretsHeader } from "../../model/runs/run.js";
import { headerIn } from "../../programs/project.js";
import { passphraseCipher, stackKeyCipher, type Cipher } from "../../state/secrets/ciphers.js";
import type { Session } from "../session/session.js";
import { withStackShell } from "../session/shell.js";
import { namesNoProvider, usesPassphrase } from "../state/stored.js";

export interface Encrypted {
  /** Pulumi adds a salt or a key to a header that has none yet. */
  header: SecretsHeader;
  /** Maps each plain text to its ciphertext. */
  ciphertexts: Map<string, string>;
}

const FILE = "secrets.json";

export async function encrypt(session: Session, header: SecretsHeader, texts: string[]): Promise<Encrypted> {
  const cipher = await cipherFor(session, header);
  if (!cipher) return encryptWithPulumi(session, header, texts);
  return { header, ciphertexts: new Map(texts.map((text) => [text, cipher.encrypt(text)])) };
}

async function cipherFor({ stored, stack, passphrase }: Session, header: SecretsHeader): Promise<Cipher | undefined> {
  if (stored && namesNoProvider(header)) return stackKeyCipher(stack.id, stored.access.stackKey);
  return usesPassphrase(header) && header.encryptionsalt
    ? passphraseCipher(passphrase, header.encryptionsalt)
    : undefined;
}

/** Starts one CLI process for each text. The texts go through standard input, so that `ps` does not show them. */
function encryptWithPulumi(session: Session, header: SecretsHeader, texts: string[]): Promise<Encrypted> {
  const set = ["config", "set", "--secret", "--stack", session.stackName, "--config-file", FILE];
  const keyOf = (index: number): string => `stackyard:secret${index}`;
  const encryptAll = async (shell: Shell): Promise<Encrypted> => {
    // The CLI drops one line break from the end of its input.
    for (const [index, text] of texts.entries()) await shell.run([...set, keyOf(index)], `${text}\n`);
    const file = JSON.parse(await readFile(join(shell.cwd, FILE), "utf8")) as JsonObject;
    const config = file.config as Record<string, { secure: string }>;
    const ciphertexts = new Map(texts.map((text, index) => [text, config[keyOf(index)]?.secure ?? ""]));
    return { header: headerIn(file) ?? {}, ciphertexts };
  };
  return withStackShell(session, encryptAll, { [FILE]: JSON.stringify(header) });
}
