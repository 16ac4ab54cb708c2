export function runsStatements(): string[] {
  return [];
}
