/** One word of a POSIX shell command, whatever the text holds. */
export function quote(text: string): string {
  return `'${text.replaceAll("'", `'\\''`)}'`;
}

/** Doubles each `$`, for a reader that expands variables in its whole input: k0sctl, and the kubelet in a command. */
export function escapeDollars(text: string): string {
  return text.split("$").join("$$");
}
