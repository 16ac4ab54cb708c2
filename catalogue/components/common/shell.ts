/** Quotes any text as one word of a POSIX shell command. */
export function quote(text: string): string {
  return `'${text.replaceAll("'", `'\\''`)}'`;
}

/** Doubles each `$`. k0sctl would otherwise expand variables in its input, and the kubelet in a container's command. */
export function escapeDollars(text: string): string {
  return text.split("$").join("$$");
}
