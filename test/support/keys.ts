import { randomBytes } from "node:crypto";

/** A new key for the store. */
export const makeKey = () => randomBytes(32).toString("base64");
