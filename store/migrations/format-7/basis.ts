export function basisStatements(): string[] {
  return [];
}
