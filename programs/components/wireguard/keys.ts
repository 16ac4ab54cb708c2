import { createPrivateKey, createPublicKey } from "node:crypto";

/** What precedes the 32 bytes of an X25519 key in PKCS #8. */
const pkcs8Prefix = Buffer.from("302e020100300506032b656e04220420", "hex");

/** Makes a private key of 32 random bytes, as `wg genkey` does. All keys here are in base64. */
export function privateKeyOf(random: string): string {
  const key = Buffer.from(random, "base64");
  key.writeUInt8(key.readUInt8(0) & 248, 0);
  key.writeUInt8((key.readUInt8(31) & 127) | 64, 31);
  return key.toString("base64");
}

export function publicKeyOf(privateKey: string): string {
  const der = Buffer.concat([pkcs8Prefix, Buffer.from(privateKey, "base64")]);
  const key = createPublicKey(createPrivateKey({ key: der, format: "der", type: "pkcs8" }));
  return key.export({ format: "der", type: "spki" }).subarray(-32).toString("base64");
}
