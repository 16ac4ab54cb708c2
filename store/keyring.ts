import { createCipheriv, createDecipheriv, createHash, randomBytes } from "node:crypto";
import { StackyardError } from "../model/errors.js";

export const makeKey = (): string => randomBytes(32).toString("base64");

/**
 * Encrypts values for the store with AES-256-GCM, as `v1.<key ID>.<nonce, tag and ciphertext in base64url>`.
 * The owner (a stack or a rollout) is authenticated too, so a value copied to another tenant's row does not open.
 */
export class Keyring {
  readonly currentId: string;
  private readonly current: Buffer;
  private readonly keys: Map<string, Buffer>;

  constructor(current: string | undefined, others: string[] = []) {
    if (!current) {
      const advice = "Set it to the store's key; for a new store, make one with `openssl rand -base64 32`.";
      throw new StackyardError("encryption_key", `STACKYARD_ENCRYPTION_KEY is not set. ${advice}`);
    }
    this.current = readKey(current, "STACKYARD_ENCRYPTION_KEY");
    this.currentId = idOf(this.current);
    const all = [this.current, ...others.map((key) => readKey(key, "STACKYARD_OTHER_ENCRYPTION_KEYS"))];
    this.keys = new Map(all.map((key) => [idOf(key), key]));
  }

  seal(value: unknown, owner: string): string {
    const nonce = randomBytes(12);
    const cipher = createCipheriv("aes-256-gcm", this.current, nonce).setAAD(Buffer.from(owner));
    const body = Buffer.concat([cipher.update(JSON.stringify(value)), cipher.final()]);
    return `v1.${this.currentId}.${Buffer.concat([nonce, cipher.getAuthTag(), body]).toString("base64url")}`;
  }

  open<T>(sealed: string, owner: string): T;
  open<T>(sealed: string | null, owner: string): T | null;
  open<T>(sealed: string | null, owner: string): T | null {
    if (sealed === null) return null;
    const [, id = "", payload = ""] = sealed.split(".");
    const [key, bytes] = [this.require(id), Buffer.from(payload, "base64url")];
    try {
      const decipher = createDecipheriv("aes-256-gcm", key, bytes.subarray(0, 12), { authTagLength: 16 });
      decipher.setAAD(Buffer.from(owner)).setAuthTag(bytes.subarray(12, 28));
      return JSON.parse(Buffer.concat([decipher.update(bytes.subarray(28)), decipher.final()]).toString()) as T;
    } catch {
      throw new StackyardError(
        "encryption_key",
        `A stored value of ${owner} is damaged: it fails its integrity check.`,
      );
    }
  }

  require(id: string): Buffer {
    const key = this.keys.get(id);
    if (key) return key;
    throw new StackyardError(
      "encryption_key",
      `The store holds data encrypted with the key ${id}, and STACKYARD_ENCRYPTION_KEY is the key ${this.currentId}. ` +
        "Set the right key, or during a rotation add it to STACKYARD_OTHER_ENCRYPTION_KEYS. Nothing was changed.",
    );
  }
}

function readKey(text: string, variable: string): Buffer {
  const trimmed = text.trim();
  if (/^[0-9a-f]{64}$/i.test(trimmed)) return Buffer.from(trimmed, "hex");
  if (/^[\w+/-]{43}=?$/.test(trimmed)) return Buffer.from(trimmed, "base64");
  const expected = "32 bytes in base64 or hex, as `openssl rand -base64 32` prints";
  throw new StackyardError("encryption_key", `${variable} must be ${expected}.`);
}

const idOf = (key: Buffer): string =>
  createHash("sha256").update("stackyard key id").update(key).digest("hex").slice(0, 8);
