// Waves as people type them: `canary=true,10%,100%`. A selector that has commas of its own goes in square brackets.
import type { Wave } from "./waves.js";

/** The API checks each wave, so this only tells their kinds apart. */
export function parseWaves(text: string): Wave[] {
  const entries = text.split(/,(?![^[]*\])/).map((entry) => entry.trim());
  return entries.map((entry) => {
    if (/^\d+$/.test(entry)) return Number(entry);
    return /^[\d.-]*%?$/.test(entry) ? entry : { selector: entry.replace(/^\[(.*)\]$/, "$1") };
  });
}
