/** Adds the error that a version's code has, and the mark of a stack whose version is not known to be what it last ran. */
export function format8(): string[] {
  return [
    `alter table versions add column error text`,
    `alter table stacks add column version_assumed integer not null default 0`,
    `update stacks set version_assumed = 1 where program is not null and version is null`,
  ];
}
