// A worker with a mistyped passphrase would fail on every stack that has a secret. Worse, it would encrypt the secrets
// of new stacks with it, and no other worker could open those.
import { uniq } from "es-toolkit";
import { createDecipheriv, pbkdf2, randomBytes, scrypt } from "node:crypto";
import { readFile } from "node:fs/promises";
import { promisify } from "node:util";
import { messageOf, StackyardError } from "../model/errors.js";
import type { SecretsHeader, StateFacts } from "../model/run.js";
import type { Settings } from "../model/settings.js";
import { rememberedSpec } from "../service/deployments/queue.js";
import type { Service } from "../service/service.js";
import { openStateStore } from "../state/packing.js";
import { readOutputsOnly } from "../state/read.js";
import { headerOf } from "../state/snapshot.js";
import { getServiceValue, setServiceValue } from "../store/service-values.js";
import { listDeployedInPool } from "../store/stacks.js";
import type { Store } from "../store/store.js";
import { fromJson } from "../store/tables.js";

/** Each takes a good part of a second to try. */
const SALTS_TRIED = 3;
const STACKS_LOOKED_AT = 50;
const PULUMI_ITERATIONS = 1_000_000;
const KEY_BYTES = 32;
const TAG_BYTES = 16;

export async function requireRightPassphrase({ settings, store }: Service): Promise<void> {
  const { env, worker } = settings;
  const passphrase = await passphraseOf(env);
  if (passphrase === undefined) return;
  const name = `passphrase of the pool ${worker.pool}`;
  const recorded = await getServiceValue(store.db, name);
  if (recorded !== undefined && recorded === (await checkValueOf(passphrase, recorded.split(":")[0]))) return;

  const isChanged = env.STACKYARD_NEW_PASSPHRASE === "true";
  if (!isChanged && !(await fitsStacks(store, settings, passphrase, recorded !== undefined))) {
    throw new StackyardError(
      "passphrase",
      "PULUMI_CONFIG_PASSPHRASE is not the passphrase of this pool's stacks, so nothing was started. Set the right " +
        "one. If you have given every stack a new one, start once with STACKYARD_NEW_PASSPHRASE=true.",
    );
  }
  await setServiceValue(store.db, name, await checkValueOf(passphrase));
}

async function passphraseOf(env: Settings["env"]): Promise<string | undefined> {
  const { PULUMI_CONFIG_PASSPHRASE: given, PULUMI_CONFIG_PASSPHRASE_FILE: file } = env;
  if (given !== undefined || !file) return given;
  const text = await readFile(file, "utf8").catch((error: unknown) => {
    throw new StackyardError("passphrase", `PULUMI_CONFIG_PASSPHRASE_FILE cannot be read: ${messageOf(error)}`);
  });
  return text.trim();
}

async function checkValueOf(passphrase: string, salt: string = randomBytes(16).toString("hex")): Promise<string> {
  const hash = await promisify<string, string, number, Buffer>(scrypt)(passphrase, salt, KEY_BYTES);
  return `${salt}:${hash.toString("hex")}`;
}

/** A stack in another backend may have no salt on record. The passphrase that the workers had before then stands for it. */
async function fitsStacks(
  store: Store,
  { worker, profiles }: Settings,
  passphrase: string,
  hadAnother: boolean,
): Promise<boolean> {
  const stacks = await listDeployedInPool(store.db, worker.pool, STACKS_LOOKED_AT);
  const givesPassphrase = (name: string): boolean =>
    JSON.stringify(profiles[name] ?? {}).includes('"PULUMI_CONFIG_PASSPHRASE');
  const headers: (SecretsHeader | null)[] = [];
  for (const stack of stacks) {
    if (rememberedSpec(store, stack).profiles.some(givesPassphrase)) continue;
    const { id, facts } = stack;
    const stored = await readOutputsOnly(await openStateStore(store), id);
    headers.push(headerOf(stored) ?? fromJson<StateFacts>(facts)?.header ?? null);
  }
  const salts = uniq(headers.flatMap((header) => header?.encryptionsalt ?? [])).slice(0, SALTS_TRIED);
  for (const salt of salts) if (await opens(passphrase, salt)) return true;
  return salts.length === 0 && !(hadAnother && headers.includes(null));
}

/** Pulumi's salt is `v1:<salt>:v1:<nonce>:<ciphertext>`, and has a known text encrypted with the passphrase. */
async function opens(passphrase: string, encryptionSalt: string): Promise<boolean> {
  const [, salt, , nonce, sealed] = encryptionSalt.split(":").map((part) => Buffer.from(part, "base64"));
  if (!salt || !nonce || !sealed) return false;
  const key = await promisify(pbkdf2)(passphrase, salt, PULUMI_ITERATIONS, KEY_BYTES, "sha256");
  try {
    const decipher = createDecipheriv("aes-256-gcm", key, nonce).setAuthTag(sealed.subarray(-TAG_BYTES));
    decipher.update(sealed.subarray(0, -TAG_BYTES));
    decipher.final();
    return true;
  } catch {
    return false;
  }
}
