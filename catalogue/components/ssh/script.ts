import { quote } from "../common/shell.js";

// Each step is sent as a script on standard input, so no secret is on a command line and sshd needs no AcceptEnv.
// A change to the text of these scripts makes every stack run its steps again.

/** Quotes a path for the shell. A relative path is taken from the home directory. */
function pathWord(path: string): string {
  if (path.startsWith("~/")) return `"$HOME"/${quote(path.slice(2))}`;
  return path.startsWith("/") ? quote(path) : `"$HOME"/${quote(path)}`;
}

/** Wraps a script in braces. The shell reads up to the closing brace first, so a script that was cut off does nothing. */
function allOrNothing(lines: string[]): string {
  return `{\nset -eu\n${lines.join("\n")}\n} </dev/null\n`;
}

/** Writes a draft and renames it, so that the file appears whole and with its mode, or not at all. */
export function copyScript(file: { to: string; mode: string; content: string; isBase64: boolean }): string {
  return allOrNothing([
    `to=${pathWord(file.to)}`,
    `if [ -d "$to" ]; then printf '%s is a directory\\n' "$to" >&2; exit 1; fi`,
    `mkdir -p "\${to%/*}/"`,
    `draft=$(mktemp "\${to%/*}/.stackyard.XXXXXX")`,
    `trap 'rm -f "$draft"' EXIT`,
    `printf %s ${quote(file.content)}${file.isBase64 ? " | base64 -d" : ""} >"$draft"`,
    `chmod ${quote(file.mode)} "$draft"`,
    `mv -f "$draft" "$to"`,
  ]);
}

export function runScript(step: { run: string; unless?: string; env: Record<string, string>; path: string[] }): string {
  const variables = Object.keys(step.env).sort();
  const lines = variables.map((name) => `export ${quote(`${name}=${step.env[name]}`)}`);
  if (step.path.length > 0) lines.push(`export PATH=${step.path.map(pathWord).join(":")}:"$PATH"`);
  if (step.unless) lines.push(`if (eval ${quote(step.unless)}) >/dev/null 2>&1; then exit 0; fi`);
  lines.push(`eval ${quote(step.run)}`);
  return allOrNothing(lines);
}
