export function identityStatements(): string[] {
  return [];
}
