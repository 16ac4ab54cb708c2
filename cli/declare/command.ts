// Helpers for declaring commands. A set of options is written once, and the type of its flags follows from it.
import {
  Command,
  type CommandUnknownOpts,
  type InferCommandArguments,
  type Option,
  type OptionValues,
} from "@commander-js/extra-typings";

/** A command that is never run, and only holds options for others to copy. */
interface OptionSet {
  options: readonly Option[];
  opts(): OptionValues;
}

/** The flags that these sets of options give. */
export type FlagsOf<Sets extends OptionSet[]> = Sets extends [
  infer First extends OptionSet,
  ...infer Rest extends OptionSet[],
]
  ? ReturnType<First["opts"]> & FlagsOf<Rest>
  : Record<never, never>;

type Declared<Usage extends string, Sets extends OptionSet[]> = Command<
  [...InferCommandArguments<Usage>],
  FlagsOf<Sets>
>;

/** A new set of options, which starts with those of other sets. */
export function options<Sets extends OptionSet[]>(...sets: Sets): Command<[], FlagsOf<Sets>> {
  return withOptions(new Command(), sets) as Command<[], FlagsOf<Sets>>;
}

function withOptions(command: { addOption(option: Option): unknown }, sets: OptionSet[]): unknown {
  for (const option of sets.flatMap((set) => set.options)) command.addOption(option);
  return command;
}

export const json = options().option("--json", "print JSON");
const url = options().option(
  "--url <url>",
  "the API's address (default: STACKYARD_URL, a running `stackyard dev`, or your last login)",
);
const api = options(url, json);

/** The flags of a command that talks to the API, with those of its own sets. */
export type ApiFlags<Sets extends OptionSet[] = []> = FlagsOf<[typeof api]> & FlagsOf<Sets>;

/** Adds a command with the options of these sets. */
export function command<Usage extends string, Sets extends OptionSet[]>(
  parent: Command,
  usage: Usage,
  ...sets: Sets
): Declared<Usage, Sets> {
  return withOptions(parent.command(usage), sets) as Declared<Usage, Sets>;
}

/** Adds a command that talks to the API. */
export function apiCommand<Usage extends string, Sets extends OptionSet[]>(
  parent: Command,
  usage: Usage,
  ...sets: Sets
): Declared<Usage, [typeof api, ...Sets]> {
  return command(parent, usage, api, ...sets);
}

/**
 * Like `apiCommand`, for the one that runs when its parent is given no other. People type its flags straight after the
 * parent's name, so the parent's help shows them too.
 */
export function defaultCommand<Sets extends OptionSet[]>(
  parent: Command,
  name: string,
  ...sets: Sets
): Command<[], ApiFlags<Sets>> {
  const added = parent.command(name, { isDefault: true });
  parent.addHelpText("after", () => `\nWithout a command, it runs "${name}".\n\n${added.helpInformation().trimEnd()}`);
  return withOptions(added, [api, ...sets]) as Command<[], ApiFlags<Sets>>;
}

/** A command's name as it is typed after `stackyard`, such as `state move`. */
export function fullNameOf(command: CommandUnknownOpts): string {
  return command.parent?.parent ? `${fullNameOf(command.parent)} ${command.name()}` : command.name();
}

/** A function of cli/commands/. If it returns a number, that is the exit code. */
type Implementation = (...args: never[]) => Promise<number | void> | void;

/** Makes actions from a module's functions. The module is loaded only when one runs, so that the CLI starts quickly. */
export function actionsOf<Module>(
  load: () => Promise<Module>,
): <Name extends keyof Module>(
  name: Name,
) => (...args: Parameters<Extract<Module[Name], Implementation>>) => Promise<void> {
  return (name) =>
    async (...args) => {
      const implementation = (await load())[name] as Implementation;
      const exitCode = await implementation(...(args as never[]));
      if (typeof exitCode === "number") process.exitCode = exitCode;
    };
}
