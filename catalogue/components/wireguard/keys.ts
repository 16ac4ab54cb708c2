import { createPrivateKey, createPublicKey } from "node:crypto";

/** What precedes the 32 bytes of an X25519 key in PKCS #8. */
const pkcs8Prefix = Buffer.from("302e020100300506032b656e04220420", "hex");
const keyBytes = 32;

/** Turns 32 random bytes into a private key, as `wg genkey` does. Both are in base64. */
export function privateKeyOf(random: string): string {
  const key = Buffer.from(random, "base64");
  // Curve25519's clamping, from RFC 7748: clear the lowest three bits and the highest, and set the second highest.
  key.writeUInt8(key.readUInt8(0) & 0b1111_1000, 0);
  key.writeUInt8((key.readUInt8(31) & 0b0111_1111) | 0b0100_0000, 31);
  return key.toString("base64");
}

export function publicKeyOf(privateKey: string): string {
  const der = Buffer.concat([pkcs8Prefix, Buffer.from(privateKey, "base64")]);
  const key = createPublicKey(createPrivateKey({ key: der, format: "der", type: "pkcs8" }));
  return key.export({ format: "der", type: "spki" }).subarray(-keyBytes).toString("base64");
}
