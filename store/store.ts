import { messageOf, StackyardError } from "../model/errors.js";
import { connect, lockPurpose } from "./connect.js";
import { listKeysInUse } from "./inspect.js";
import type { Keyring } from "./keyring.js";
import { migrate } from "./migrate.js";
import { describePostgresUrl, isPostgresUrl } from "./postgres/url.js";
import { setServiceValue } from "./service-values.js";
import type { Db } from "./tables.js";

export interface Store {
  db: Db;
  keys: Keyring;
}

/** Migrates the store, and refuses a keyring that could not read all of it. */
export async function openStore(url: string, keys: Keyring): Promise<Store> {
  const db = connect(url);
  try {
    const patient = connect(url, 1, { isPatient: true });
    await migrate(patient, keys).finally(() => patient.destroy());
    await db.transaction().execute(async (trx) => {
      await lockPurpose(trx, "keys");
      for (const id of await listKeysInUse(trx)) keys.require(id);
      await setServiceValue(trx, `key ${keys.currentId}`, keys.currentId);
    });
    return { db, keys };
  } catch (error) {
    await db.destroy();
    if (error instanceof StackyardError) throw error;
    const place = isPostgresUrl(url) ? describePostgresUrl(url) : url;
    const message = `Cannot open the store at ${place}: ${messageOf(error)}. Check STACKYARD_DATABASE_URL.`;
    throw new StackyardError("store_unavailable", message, { cause: error });
  }
}
