// Only a worker can decrypt a stack's outputs or export its state, and only an API can answer the request. So the
// result passes between them, sealed with the store's key: a small one as a workflow's result, and a large one through
// the store.
import { randomUUID } from "node:crypto";
import { messageOf, StackyardError } from "../../model/errors.js";
import { limits } from "../../model/limits.js";
import {
  deleteServiceValue,
  listServiceValueNames,
  setServiceValue,
  takeServiceValue,
} from "../../store/service-values.js";
import type { Store } from "../../store/store.js";
import type { Db } from "../../store/tables.js";

/** Temporal refuses a result of 2 MiB, and warns from a quarter of that. */
const LARGEST_RESULT = 256 * 1024;
/** A ticket is the name of a service value: this word, the time at which it was made, and a random part. */
const TICKET_PREFIX = "outputs ";
/** By then, the request that asked for the outputs has long given up. */
const UNCLAIMED_MS = 10 * 60_000;

/** Takes the outputs as JSON text, and returns a short text for `receiveOutputs`. */
export async function handOverOutputs({ db, keys }: Store, stackId: string, json: string): Promise<string> {
  if (Buffer.byteLength(json) > limits.revealedOutputsBytes) {
    const limit = `${limits.revealedOutputsBytes / 2 ** 20} MiB`;
    const advice = "Use `pulumi stack output --show-secrets` or `pulumi stack export`.";
    throw new StackyardError("outputs_too_large", `That is too large to show, since the limit is ${limit}. ${advice}`);
  }
  const sealed = keys.seal(json, stackId);
  if (sealed.length <= LARGEST_RESULT) return sealed;
  const ticket = `${TICKET_PREFIX}${Date.now()} ${randomUUID()}`;
  await setServiceValue(db, ticket, sealed);
  return ticket;
}

/** Returns the outputs as JSON text, and leaves no copy in the store. */
export async function receiveOutputs({ db, keys }: Store, stackId: string, handedOver: string): Promise<string> {
  const sealed = handedOver.startsWith(TICKET_PREFIX) ? await takeServiceValue(db, handedOver) : handedOver;
  if (sealed === undefined) throw new StackyardError("unavailable", "The decrypted outputs have expired. Try again.");
  return keys.open<string>(sealed, stackId);
}

/** Awaits `asked`, the workflow in which a worker reads the outputs or the state, and returns them as JSON text. */
export async function receiveFromWorker(store: Store, stackId: string, asked: Promise<string>): Promise<string> {
  const handedOver = await asked.catch((error: unknown) => {
    const cause = rootCauseOf(error);
    const reason = messageOf(cause);
    // The type of a workflow's failure is the error's code.
    const code = cause instanceof Error && "type" in cause ? cause.type : undefined;
    if (code === "outputs_too_large" || code === "stack_not_found") throw new StackyardError(code, reason);
    throw new StackyardError(
      "unavailable",
      `Only a worker can decrypt outputs or read a state, and none did: ${reason}`,
    );
  });
  return receiveOutputs(store, stackId, handedOver);
}

function rootCauseOf(error: unknown): unknown {
  return error instanceof Error && error.cause ? rootCauseOf(error.cause) : error;
}

/** Removes the outputs that an API asked for, and then never took. */
export async function dropUnclaimedOutputs(db: Db): Promise<void> {
  for (const ticket of await listServiceValueNames(db, TICKET_PREFIX)) {
    const [, madeAt] = ticket.split(" ");
    if (Date.now() - Number(madeAt) > UNCLAIMED_MS) await deleteServiceValue(db, ticket);
  }
}
