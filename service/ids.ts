import { randomBytes } from "node:crypto";
import { callerIdOf, type Actor } from "../model/identity/actor.js";
import { initServiceValue } from "../store/service-values.js";
import type { Store } from "../store/store.js";
import { hashOfValue } from "./digest.js";

export function newId(prefix: "dep" | "rol" | "frz" | "tok" | "per"): string {
  return `${prefix}_${randomBytes(10).toString("hex")}`;
}

/** For a request with an idempotency key. Its repeat gets the same ID, so the store holds what it makes only once. */
export function idForKey(prefix: "rol" | "frz" | "tok", actor: Actor, idempotencyKey: string): string {
  return `${prefix}_${hashOfValue([callerIdOf(actor), idempotencyKey]).slice(0, 20)}`;
}

/** A random name that the store gets when it is first asked for, and keeps. */
export function storeIdOf({ db }: Store): Promise<string> {
  return initServiceValue(db, "store id", randomBytes(6).toString("hex"));
}
