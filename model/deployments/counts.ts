// What a deployment does to resources, counted and put into words once for the API, the CLI and the console.
// The console loads this file, so it has no schema: Zod compiles code, which the content security policy forbids.
import { countBy } from "es-toolkit/array/countBy";
import { sum } from "es-toolkit/math/sum";

/** Each effect as it is planned, and once it has happened. Counts are given in this order. */
const effectWords = {
  create: ["to create", "created"],
  import: ["to import", "imported"],
  update: ["to update", "updated"],
  rename: ["to rename", "renamed"],
  protect: ["to protect", "protected"],
  unprotect: ["to unprotect", "unprotected"],
  replace: ["to replace", "replaced"],
  delete: ["to delete", "deleted"],
  /** The program drops it, and it stays in its cloud because of `retainOnDelete`. */
  retain: ["to retain", "retained"],
  /** An edit takes it out of the state, and it stays in its cloud. */
  forget: ["to forget", "forgotten"],
} as const;

export type Effect = keyof typeof effectWords;
export const effects = Object.keys(effectWords) as Effect[];

export interface Counts {
  /** `planned` has not happened, and `found` had happened in the cloud without Stackyard. */
  kind: "planned" | "applied" | "found";
  resources: Partial<Record<Effect, number>>;
}

interface Changed {
  op: string;
  retained?: boolean;
}

export function effectOf({ op, retained }: Changed): Effect {
  if (op === "delete" && retained) return "retain";
  if (op === "remove") return "forget";
  return Object.hasOwn(effectWords, op) ? (op as Effect) : "update";
}

export function countEffects(diff: Changed[]): Counts["resources"] {
  return countBy(diff, effectOf);
}

export function totalOf({ resources }: Counts): number {
  return sum(Object.values(resources));
}

/** Such as "to delete", "deleted", or "missing" for what a refresh found. */
export function describeEffect(effect: Effect, kind: Counts["kind"]): string {
  if (kind === "found") return effect === "delete" ? "missing" : "changed";
  const [planned, applied] = effectWords[effect];
  return kind === "planned" ? planned : applied;
}

/** Such as "3 to create, 1 to delete" or "2 deleted, 1 retained". */
export function describeCounts({ kind, resources }: Counts): string {
  const parts = effects.flatMap((effect) => {
    const count = resources[effect];
    return count ? `${count.toLocaleString("en")} ${describeEffect(effect, kind)}` : [];
  });
  return parts.join(", ") || "none";
}
