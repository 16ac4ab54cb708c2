import { basisStatements } from "./basis.js";
import { identityStatements } from "./identity.js";
import { runsStatements } from "./runs.js";
import { secretsStatements } from "./secrets.js";
import { stateStatements } from "./state.js";

const parts: ((postgres: boolean) => string[])[] = [
  basisStatements,
  stateStatements,
  runsStatements,
  identityStatements,
  secretsStatements,
];

export function format7(postgres: boolean): string[] {
  return parts.flatMap((part) => part(postgres));
}
