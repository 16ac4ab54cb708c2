import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { until } from "./until.js";

export interface LedgerEntry {
  event: "start" | "end" | "fail";
  op: "create" | "update" | "delete" | "read";
  stack: string;
  urn: string;
  name: string;
  id: string;
  tag?: string;
  /** Which code declared the resource, if the program says. */
  code?: string;
  engine: number;
  provider: number;
  time: number;
}

/** The folder that the ledger provider takes for its cloud: see providers/ledger.mjs. */
export class Cloud {
  constructor(readonly dir: string) {
    mkdirSync(join(dir, "things"), { recursive: true });
  }

  ledger(match: Partial<LedgerEntry> = {}): LedgerEntry[] {
    const file = join(this.dir, "ledger.jsonl");
    const lines = existsSync(file) ? readFileSync(file, "utf8").split("\n").slice(0, -1) : [];
    const wanted = Object.entries(match);
    return lines
      .map((line) => JSON.parse(line))
      .filter((entry) => wanted.every(([key, value]) => entry[key] === value));
  }

  /** Waits for the `nth` entry that matches. */
  sees(match: Partial<LedgerEntry>, nth = 1): Promise<LedgerEntry> {
    return until(() => this.ledger(match)[nth - 1], `ledger entry ${nth} like ${JSON.stringify(match)}`);
  }

  /** The live resources that a stack has made. */
  things(stack: string) {
    const live = new Set(readdirSync(join(this.dir, "things")));
    const made = this.ledger({ stack, op: "create", event: "start" }).filter(({ id }) => live.has(`${id}.json`));
    return made.map(({ id, name, urn }) => ({ ...JSON.parse(readFileSync(this.fileOf(id), "utf8")), id, name, urn }));
  }

  /** Waits until the stack's latest engine has passed an interrupt on to its provider. */
  interrupted(stack: string) {
    return until(() => existsSync(join(this.dir, `interrupted-${this.ledger({ stack }).at(-1)?.provider}`)));
  }

  /** Changes or deletes a resource behind the stack's back. */
  tamper(id: string, changes: object | null) {
    if (!changes) return rmSync(this.fileOf(id));
    writeFileSync(
      this.fileOf(id),
      JSON.stringify({ ...JSON.parse(readFileSync(this.fileOf(id), "utf8")), ...changes }),
    );
  }

  /** Opens a gate, or sets the cloud's `token` or its `fail-<op>` lines. */
  put(name: string, text = "") {
    writeFileSync(join(this.dir, name), text);
  }

  private fileOf(id: string) {
    return join(this.dir, "things", `${id}.json`);
  }
}
