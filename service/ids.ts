import { randomBytes } from "node:crypto";

export function newId(prefix: "dep" | "rol" | "frz" | "tok" | "per"): string {
  return `${prefix}_${randomBytes(10).toString("hex")}`;
}
