import { randomBytes } from "node:crypto";
import { callerIdOf, type Actor } from "../model/identity/actor.js";
import { hashOfValue } from "./digest.js";

export function newId(prefix: "dep" | "rol" | "frz" | "tok" | "per"): string {
  return `${prefix}_${randomBytes(10).toString("hex")}`;
}

/** For a request with an idempotency key. Its repeat gets the same ID, so the store holds what it makes only once. */
export function idForKey(prefix: "rol" | "frz" | "tok", actor: Actor, idempotencyKey: string): string {
  return `${prefix}_${hashOfValue([callerIdOf(actor), idempotencyKey]).slice(0, 20)}`;
}
