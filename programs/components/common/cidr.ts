import ipaddr from "ipaddr.js";
import { z } from "zod";

/** The addresses of a range, or one address, as numbers. */
interface Span {
  family: 4 | 6;
  first: bigint;
  last: bigint;
}

function spanOf(text: string): Span {
  const [host = "", prefix] = text.split("/");
  const bytes = ipaddr.parse(host).toByteArray();
  const size = 1n << BigInt(prefix === undefined ? 0 : bytes.length * 8 - Number(prefix));
  const value = bytes.reduce((sum, byte) => (sum << 8n) + BigInt(byte), 0n);
  const first = value - (value % size);
  return { family: bytes.length === 4 ? 4 : 6, first, last: first + size - 1n };
}

export function isIpv4(rangeOrAddress: string): boolean {
  return !rangeOrAddress.includes(":");
}

export function overlaps(one: string, other: string): boolean {
  const [a, b] = [spanOf(one), spanOf(other)];
  return a.family === b.family && a.first <= b.last && b.first <= a.last;
}

export function contains(outer: string, inner: string): boolean {
  const [a, b] = [spanOf(outer), spanOf(inner)];
  return a.family === b.family && a.first <= b.first && b.last <= a.last;
}

/** The address `offset` places into a range. A negative offset counts from its end. */
export function addressAt(range: string, offset: number): string {
  const { family, first, last } = spanOf(range);
  const value = (offset < 0 ? last + 1n : first) + BigInt(offset);
  const hex = value.toString(16).padStart(family === 4 ? 8 : 32, "0");
  return ipaddr.fromByteArray([...Buffer.from(hex, "hex")]).toString();
}

export function prefixOf(range: string): number {
  return Number(range.split("/")[1]);
}

/** An address as the range that holds it alone. */
export function hostRange(address: string): string {
  return `${address}/${isIpv4(address) ? 32 : 128}`;
}

// Each check aborts, so that the refinements of an enclosing object only ever see addresses that parse.
export const ipv4 = z.ipv4({ error: "must be an IPv4 address", abort: true });
export const ipv6 = z.ipv6({ error: "must be an IPv6 address", abort: true });

export function isAddress(text: string): boolean {
  return ipv4.safeParse(text).success || ipv6.safeParse(text).success;
}

function rangeProblem(text: string, family: 4 | 6 | undefined): string | undefined {
  const [, host = "", prefix] = /^([^/]*)\/(0|[1-9]\d{0,2})$/.exec(text) ?? [];
  if (isAddress(text)) return `${text} has no prefix length; for one address, write ${hostRange(text)}`;
  if (!isAddress(host) || Number(prefix) > (isIpv4(host) ? 32 : 128)) return `"${text}" is not a range in CIDR form`;
  if (family && spanOf(host).family !== family) return `${text} is not an IPv${family} range`;
  if (spanOf(text).first !== spanOf(host).first) {
    return `${text} has host bits set; the range is ${addressAt(text, 0)}/${prefix}`;
  }
  return undefined;
}

/** A range in CIDR form. `everything` is the message that refuses a /0. */
export function cidr(options: { family?: 4 | 6; everything?: string } = {}): z.ZodString {
  return z.string().check(({ value, issues }) => {
    const message = rangeProblem(value, options.family) ?? (prefixOf(value) === 0 ? options.everything : undefined);
    if (message) issues.push({ code: "custom", message, input: value });
  });
}
