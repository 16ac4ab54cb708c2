export function stateStatements(): string[] {
  return [];
}
