/** Adds stacks' own keys, the error that a version's code has, and the mark of a stack whose version is only assumed. */
export function format8(postgres: boolean): string[] {
  const name = postgres ? 'text collate "C"' : "text";
  return [
    `create table stack_keys (stack_id ${name} primary key, packed text not null)`,
    `alter table versions add column error text`,
    `alter table stacks add column version_assumed integer not null default 0`,
    `update stacks set version_assumed = 1 where program is not null and version is null`,
  ];
}
