import { readFile } from "node:fs/promises";
import { join } from "node:path";
import type { JsonObject } from "../../model/json.js";
import type { SecretsHeader } from "../../model/run.js";
import { headerIn } from "../../programs/project.js";
import type { Session } from "../session.js";

export interface Encrypted {
  /** Pulumi completes a header that has no salt or key yet. */
  header: SecretsHeader;
  /** By plain text. */
  ciphertexts: Map<string, string>;
}

const FILE: string = "secrets.json";

/** Has Pulumi encrypt each text, with one CLI process for each. The texts go through its standard input. */
export function encrypt(session: Session, header: SecretsHeader, texts: string[]): Promise<Encrypted> {
  const set = ["config", "set", "--secret", "--stack", session.stackName, "--config-file", FILE];
  const keyOf = (index: number): string => `stackyard:secret${index}`;
  return session.shell(
    async (shell) => {
      // The CLI drops one line break from the end of its input.
      for (const [index, text] of texts.entries()) await shell.run([...set, keyOf(index)], `${text}\n`);
      const file = JSON.parse(await readFile(join(shell.cwd, FILE), "utf8")) as JsonObject;
      const config = file.config as Record<string, { secure: string }>;
      const ciphertexts = new Map(texts.map((text, index) => [text, config[keyOf(index)]?.secure ?? ""]));
      return { header: headerIn(file) ?? {}, ciphertexts };
    },
    { [FILE]: JSON.stringify(header) },
  );
}
