// Arithmetic on IP addresses and CIDR ranges. Where a function takes a range, one address works too.
import ipaddr from "ipaddr.js";
import { z } from "zod";

/** The first and last addresses of a range, as numbers. */
interface Span {
  family: 4 | 6;
  first: bigint;
  last: bigint;
}

const addressBits = { 4: 32, 6: 128 };

function spanOf(range: string): Span {
  const [host = "", prefix] = range.split("/");
  const family = isIpv4(host) ? 4 : 6;
  const hostBits = prefix === undefined ? 0 : addressBits[family] - Number(prefix);
  const size = 2n ** BigInt(hostBits);
  const address = BigInt(`0x${Buffer.from(ipaddr.parse(host).toByteArray()).toString("hex")}`);
  const first = address - (address % size);
  return { family, first, last: first + size - 1n };
}

export function isIpv4(rangeOrAddress: string): boolean {
  return !rangeOrAddress.includes(":");
}

export function overlaps(one: string, other: string): boolean {
  const a = spanOf(one);
  const b = spanOf(other);
  return a.family === b.family && a.first <= b.last && b.first <= a.last;
}

export function contains(outer: string, inner: string): boolean {
  const a = spanOf(outer);
  const b = spanOf(inner);
  return a.family === b.family && a.first <= b.first && b.last <= a.last;
}

/** The address at an offset in a range: 0 is the first, and -1 is the last. */
export function addressAt(range: string, offset: number): string {
  const { family, first, last } = spanOf(range);
  const value = (offset < 0 ? last + 1n : first) + BigInt(offset);
  const hex = value.toString(16).padStart(addressBits[family] / 4, "0");
  return ipaddr.fromByteArray([...Buffer.from(hex, "hex")]).toString();
}

export function prefixOf(range: string): number {
  return Number(range.split("/")[1]);
}

/** The range that holds just this address. */
export function hostRange(address: string): string {
  return `${address}/${bitsOf(address)}`;
}

function bitsOf(address: string): number {
  return addressBits[isIpv4(address) ? 4 : 6];
}

// `abort` skips the checks of the enclosing object, which would throw on an address that does not parse.
export const ipv4 = z.ipv4({ error: "must be an IPv4 address", abort: true });
export const ipv6 = z.ipv6({ error: "must be an IPv6 address", abort: true });

export function isAddress(text: string): boolean {
  return ipv4.safeParse(text).success || ipv6.safeParse(text).success;
}

function rangeProblem(text: string, family: 4 | 6 | undefined): string | undefined {
  const [, host = "", prefix] = /^([^/]*)\/(0|[1-9]\d{0,2})$/.exec(text) ?? [];
  if (isAddress(text)) return `${text} has no prefix length; for one address, write ${hostRange(text)}`;
  if (!isAddress(host) || Number(prefix) > bitsOf(host)) return `"${text}" is not a range in CIDR form`;
  if (family && spanOf(host).family !== family) return `${text} is not an IPv${family} range`;
  if (spanOf(text).first !== spanOf(host).first) {
    return `${text} has host bits set; the range is ${addressAt(text, 0)}/${prefix}`;
  }
  return undefined;
}

/** The schema of a range in CIDR form. If `everything` is given, a /0 is refused with that message. */
export function cidr(options: { family?: 4 | 6; everything?: string } = {}): z.ZodString {
  return z.string().check(({ value, issues }) => {
    const message = rangeProblem(value, options.family) ?? (prefixOf(value) === 0 ? options.everything : undefined);
    if (message) issues.push({ code: "custom", message, input: value });
  });
}

/** An IPv4 range for a cluster's nodes, pods or Services. */
export const clusterRange = cidr({ family: 4, everything: "must not be the whole Internet" });
