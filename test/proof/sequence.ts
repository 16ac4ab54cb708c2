// A seed's sequence of operations, each with the program of its time and what goes wrong in it.
import { Author, urnOf, type Declaration } from "./declarations.js";
import { Dice } from "./dice.js";

const OPERATIONS = 5;

export type TroubleKind = "failure" | "partial failure" | "cancel" | "kill" | "program error";

export interface Operation {
  /** From 1. */
  number: number;
  args: string[];
  program: Declaration[];
  config: { value: number; zone: number };
  /** The engine and the program work on several resources at once, so the order of the state is open. */
  isParallel: boolean;
  /** It strikes the provider's call with this number, or the program at this resource. */
  trouble?: { kind: TroubleKind; at: number };
  /** The names of the resources that have been deleted or changed behind Pulumi's back. */
  gone: string[];
  drifted: string[];
  /** What it tries, for the report. */
  traits: string[];
}

const commands = [
  ...Array<string>(9).fill("up"),
  "up --continue-on-error",
  "up --refresh",
  "up --refresh",
  "up --refresh --run-program",
  "refresh",
  "refresh",
  "refresh --run-program",
  "destroy",
  "destroy --run-program",
  "destroy --refresh",
];
const troubles: TroubleKind[] = ["failure", "failure", "partial failure", "cancel", "kill", "program error"];

export function sequenceOf(seed: number): Operation[] {
  const dice = new Dice(seed);
  const author = new Author(dice);
  const isParallel = dice.percent(25);
  for (let count = 4 + dice.below(6); count > 0; count--) author.changes.add();

  return Array.from({ length: OPERATIONS }, (_, index): Operation => {
    const command = index === 0 ? "up" : dice.pick(commands);
    const tried = Array.from({ length: index === 0 ? 0 : 1 + dice.below(4) }, () =>
      dice.pick(Object.keys(author.changes)),
    );
    const changes = tried.filter((name) => author.changes[name]());
    const program = structuredClone(author.program);
    const limits = index === 0 ? [] : limitsOf(dice, command, program);
    const someNames = () =>
      command.includes("refresh") ? program.filter(() => dice.percent(25)).map(({ name }) => name) : [];
    const [gone, drifted] = [someNames(), someNames()];
    const drawn = isParallel ? undefined : dice.maybe(index === 0 ? 15 : 45, troubles);
    // In that command `file://` fails to record a delete as pending, where a journal does.
    const kind = drawn === "kill" && command === "destroy --run-program" ? "failure" : drawn;
    const flags = limits.map((flag) => flag.split("=")[0]);
    return {
      number: index + 1,
      args: [...command.split(" "), ...limits],
      program,
      config: { ...author.config },
      isParallel,
      trouble: kind && { kind, at: 1 + dice.below(3) },
      gone,
      drifted,
      traits: [command, ...changes, ...flags, ...(isParallel ? ["parallel"] : [])],
    };
  });
}

function limitsOf(dice: Dice, command: string, program: Declaration[]) {
  if (program.length === 0 || !dice.percent(25)) return [];
  const someUrn = () => urnOf(program, dice.pick(program));
  const choices = [
    [`--target=${someUrn()}`, `--target=${someUrn()}`],
    [`--target=${someUrn()}`, "--target-dependents"],
    [`--exclude=${someUrn()}`],
  ];
  if (command.startsWith("up")) choices.push([`--replace=${someUrn()}`]);
  return dice.pick(choices);
}
