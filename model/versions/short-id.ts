/** The start of a version's ID, by which people know a version that has no tag. */
export function shortVersion(id: string): string {
  return id.replace("ver_", "").slice(0, 8);
}
