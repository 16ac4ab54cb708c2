import { quote } from "../common/shell.js";

// A step travels as a script on standard input. So no secret is on a command line, and sshd needs no AcceptEnv.

function pathWord(path: string): string {
  if (path.startsWith("~/")) return `"$HOME"/${quote(path.slice(2))}`;
  return path.startsWith("/") ? quote(path) : `"$HOME"/${quote(path)}`;
}

/** The shell reads a group to its end before it runs any of it, so a script that a lost connection cut does nothing. */
function whole(lines: string[]): string {
  return `{\nset -eu\n${lines.join("\n")}\n} </dev/null\n`;
}

/** The file appears whole and with its mode, or not at all. */
export function copyScript(file: { to: string; mode: string; content: string; isBase64: boolean }): string {
  return whole([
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
  return whole([
    ...variables.map((name) => `export ${quote(`${name}=${step.env[name]}`)}`),
    ...(step.path.length > 0 ? [`export PATH=${step.path.map(pathWord).join(":")}:"$PATH"`] : []),
    ...(step.unless ? [`if (eval ${quote(step.unless)}) >/dev/null 2>&1; then exit 0; fi`] : []),
    `eval ${quote(step.run)}`,
  ]);
}
