// Records each change of a stack's outputs, so that the stacks which read the earlier ones are stale.
// A run's events show a secret only as a mask, and a runner has no key. So a worker reads such values from the state,
// and only for a stack that has readers, since on most backends that takes a process.
import { isEqual } from "es-toolkit";
import { createHmac, randomBytes } from "node:crypto";
import { canonical, type Json, type JsonObject } from "../../model/json.js";
import { digestsOf, type Digests, type OutputRecord, type OutputRecords } from "../../model/stacks/outputs.js";
import { placesOf } from "../../model/stacks/references.js";
import { MASK, SIGNATURE_KEY } from "../../model/text/mask.js";
import { readStoreTime } from "../../store/connect.js";
import type { ReferenceRow } from "../../store/graph-tables.js";
import type { Keyring } from "../../store/keyring.js";
import { findOutputDigests, hasReaders, linkReaders, saveOutputDigests } from "../../store/references.js";
import { updateStack } from "../../store/stacks.js";
import type { Db, StackRow } from "../../store/tables.js";
import { hashOfValue } from "../digest.js";

const DIGEST_LENGTH = 16;
const KEY_BYTES = 32;
/** A removed output stays on record for this long, for the runs that began before its removal. */
const REMOVAL_KEPT_MS = 7 * 24 * 3_600_000;

/** What a reading of the state adds to the masked outputs. */
export interface RevealedOutputs {
  /** The real value of each output, in a form that is the same for equal values. One that stayed encrypted is absent. */
  values: Map<string, Json>;
  keys: Keyring;
}

type Value = Omit<OutputRecord, "changedAt">;

const plainDigest = (value: unknown): string => hashOfValue(value).slice(0, DIGEST_LENGTH);

/** The columns that say which outputs a reference has read. */
export function asRead(digests: Digests): Pick<ReferenceRow, "read_digest" | "read_outputs"> {
  return { read_digest: plainDigest(digests), read_outputs: digests };
}

/**
 * Every change of a stack's outputs goes through here. `outputs` is masked, and the transaction holds the stack. Returns
 * whether the state has to be read, to find out if a secret output has changed.
 */
export async function recordOutputs(
  trx: Db,
  stack: StackRow,
  outputs: JsonObject,
  revealed?: RevealedOutputs,
): Promise<boolean> {
  const stored = await findOutputDigests(trx, stack.id);
  const before = stored?.by_name ?? firstRecords(stack.outputs ?? outputs);
  if (stack.listed) await linkReaders(trx, stack.id, placesOf(stack), asRead(digestsOf(before)));
  // A stack that is being taken over shows no outputs until its first `up`.
  if (stack.program !== null) await updateStack(trx, stack, { outputs });

  const isRead = await hasReaders(trx, stack.id);
  const earlier = new Map(Object.entries(before));
  const values = new Map<string, Value>();
  let sealedKey = stored?.secret_key ?? null;
  let needsReading = false;
  for (const [name, shown] of presentIn(outputs)) {
    const record = earlier.get(name);
    const real = revealed?.values.get(name);
    if (revealed && real !== undefined) {
      sealedKey ??= revealed.keys.seal(randomBytes(KEY_BYTES).toString("hex"), stack.id);
      values.set(name, valueFromState(record, name, shown, real, revealed.keys.open<string>(sealedKey, stack.id)));
    } else if (isShownWhole(shown) && (record?.kind !== "keyed" || !isRead)) {
      values.set(name, { digest: plainDigest(shown), kind: "plain" });
    } else {
      // Until the state has been read, a known value counts as unchanged, so that an idle `up` makes nobody stale.
      values.set(name, isRead && record?.digest && record.kind !== "placeholder" ? record : placeholder());
      needsReading = isRead;
    }
  }

  // A change of outputs is compared with the start of a run, so it takes its time from the same clock.
  const after = withTimes(before, values, await readStoreTime(trx));
  const row = { stack_id: stack.id, digest: plainDigest(digestsOf(after)), secret_key: sealedKey, by_name: after };
  if (canonical(row) !== canonical(stored ?? null)) await saveOutputDigests(trx, row);
  return needsReading;
}

/** Whether the stack has readers, and an output whose value must be read from the state before anything changes it. */
export async function hasUnreadOutputs(db: Db, stack: StackRow): Promise<boolean> {
  if (!(await hasReaders(db, stack.id))) return false;
  const records = (await findOutputDigests(db, stack.id))?.by_name ?? firstRecords(stack.outputs ?? {});
  return Object.values(records).some(({ kind }) => kind === "placeholder");
}

/** To a reader, an output that is null is the same as none. */
function presentIn(outputs: JsonObject): [string, Json][] {
  return Object.entries(outputs).filter(([, value]) => value !== null);
}

/** Events mask secrets, and shorten Pulumi's other special values, such as assets. */
function isShownWhole(shown: Json): boolean {
  const text = JSON.stringify(shown);
  return !text.includes(MASK) && !text.includes(SIGNATURE_KEY);
}

function placeholder(): Value {
  return { digest: randomBytes(DIGEST_LENGTH / 2).toString("hex"), kind: "placeholder" };
}

/** For outputs from before they had digests. */
function firstRecords(outputs: JsonObject): OutputRecords {
  const valueOf = (shown: Json): Value =>
    isShownWhole(shown) ? { digest: plainDigest(shown), kind: "plain" } : placeholder();
  return Object.fromEntries(presentIn(outputs).map(([name, shown]) => [name, { ...valueOf(shown), changedAt: 0 }]));
}

/** A masked value gets a keyed digest, since a plain hash would let a weak secret be guessed. */
function valueFromState(record: OutputRecord | undefined, name: string, shown: Json, real: Json, key: string): Value {
  const plain = plainDigest(real);
  // What is masked depends on the secrets that are known at the time, so it can change while the value does not.
  if (record?.digest === plain) return record;
  const hmac = createHmac("sha256", key).update(canonical([name, real]));
  const keyed = hmac.digest("hex").slice(0, DIGEST_LENGTH);
  const alias = record?.kind === "placeholder" && record.digest ? { of: keyed, as: record.digest } : record?.alias;
  if (alias?.of === keyed) return { digest: alias.as, kind: "keyed", alias };
  const isPlain = isShownWhole(shown) && isEqual(shown, real) && record?.digest !== keyed;
  return isPlain ? { digest: plain, kind: "plain" } : { digest: keyed, kind: "keyed" };
}

function withTimes(before: OutputRecords, values: Map<string, Value>, now: number): OutputRecords {
  const earlier = new Map(Object.entries(before));
  const after = new Map<string, OutputRecord>();
  for (const name of new Set([...earlier.keys(), ...values.keys()])) {
    const value: Value = values.get(name) ?? { digest: null, kind: "plain" };
    const record = earlier.get(name);
    const changedAt = record?.digest === value.digest ? record.changedAt : now;
    // The alias outlives a change, since the output may change back.
    const alias = value.alias ?? record?.alias;
    if (value.digest !== null || now - changedAt < REMOVAL_KEPT_MS) after.set(name, { ...value, alias, changedAt });
  }
  return Object.fromEntries(after);
}
