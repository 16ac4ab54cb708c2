export function secretsStatements(): string[] {
  return [];
}
