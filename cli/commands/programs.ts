import { stringify } from "yaml";
import { connect, readAll } from "../connect.js";
import type { ApiFlags } from "../declare/command.js";
import { outlineOf, programLines } from "../view/program.js";
import { plain, printJson, printResult, say, table } from "../view/text.js";

export async function programs(
  name: string | undefined,
  flags: ApiFlags & { example?: boolean; version?: string },
): Promise<void> {
  const client = connect(flags);
  if (name === undefined) {
    const items = await readAll((page) => client.programs(page));
    const rows = items.map(({ name, kind, error, description }) => {
      return [name, kind, error ? `CANNOT BE LOADED: ${error}` : (description ?? "")];
    });
    return printResult(flags, items, table([["NAME", "KIND", "DESCRIPTION"], ...rows]));
  }

  const program = await client.program(name, { version: flags.version });
  const example = program.example ?? outlineOf(program.inputs ?? { type: "object" });
  if (flags.json) return printJson(flags.example ? example : program);
  const exampleFile = stringify(example, { lineWidth: 0 }).trimEnd();
  if (flags.example) return say(exampleFile);

  // The description is printed as comments, so that the whole output is an inputs file too.
  const heading = program.example ? "An example inputs file:" : "An outline of an inputs file:";
  const description = [...programLines(program), "", heading].join("\n");
  const comments = description.split("\n").map((line) => `# ${plain(line)}`.trimEnd());
  say(...comments, exampleFile);
}
