/**
 * Adds what work needs to notice that its stack has moved on, earlier revisions of shared values, who may read a
 * stack's outputs, and what settles a create that was cut off.
 */
export function format7(postgres: boolean): string[] {
  const name = postgres ? 'text collate "C"' : "text";
  return [
    `alter table stacks add column identity text not null default 'first'`,
    `alter table stacks add column revision integer not null default 0`,
    `update stacks set revision = coalesce(
      (select max(sequence) from deployments d where d.stack_id = stacks.id and d.applied = 1 and d.operation = 'up'), 0)`,
    `alter table stacks add column readable_by text`,
    `alter table stacks add column last_drift_check text`,
    `alter table stacks add column used_secrets text`,
    `alter table stacks add column profile_config text`,
    `insert into flags (name, value) select 'readers to fill in', 'yes' where exists (select 1 from stacks)`,

    `alter table deployments add column stack_identity text`,
    `alter table deployments add column basis text`,
    `alter table deployments add column changed text`,
    `alter table members add column basis text`,
    `alter table rollouts add column shared text`,
    `alter table rollouts add column after_id text`,
    `alter table rollouts add column from_id text`,
    `alter table rollouts add column list text`,
    ...["rollback_of", "after_id", "from_id"].map(
      (column) => `create index rollouts_${column} on rollouts (${column})`,
    ),
    `create table earlier_shared_values (
      name ${name} not null, revision text not null, replaced_at bigint not null, sealed text not null,
      primary key (name, revision))`,

    `alter table people add column removed_at bigint`,
    `alter table tokens add column of_service integer not null default 0`,

    `alter table runs add column watched_at bigint`,
    `alter table orphans add column settlement text`,
    `alter table orphans add column late_result text`,
    `alter table orphans add column holds integer not null default 1`,
    // A stack that has already gone on past a report is not stopped by it now, in the middle of its queue.
    `update orphans set holds = 0 where resolution is null
      and stack_id in (select id from stacks where protected = 0 and hold_on_orphans = 0)`,
    `update stacks set hold_on_orphans = 1`,
  ];
}
