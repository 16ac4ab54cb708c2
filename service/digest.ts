import { hash } from "node:crypto";
import { canonical } from "../model/json.js";

/** Equal values have equal hashes, whatever the order of their keys. */
export function hashOfValue(value: unknown): string {
  return hash("sha256", canonical(value));
}
