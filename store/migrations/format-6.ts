/** Adds Pulumi's state, its journals and its keys, where a stack's state has been moved, pools, and traces. */
export function format6(postgres: boolean): string[] {
  const name = postgres ? 'text collate "C"' : "text";
  return [
    `create table state_keys (name text primary key, n integer not null, sealed text not null)`,
    `create table state_heads (
      stack_id ${name} primary key, project text not null, version integer not null, outputs text not null)`,
    // The large column comes last, since SQLite reads a row from its start.
    `create table state_versions (
      stack_id ${name} not null, version integer not null, base integer, kind text not null, status text not null,
      deployment_id text not null, run_key text, cli text, started_at bigint not null, ended_at bigint,
      resources integer, bytes integer, flaw text, data text, primary key (stack_id, version))`,
    `create index state_versions_age on state_versions (ended_at)`,
    `create table state_journal (
      stack_id ${name} not null, version integer not null, batch integer not null, data text not null,
      primary key (stack_id, version, batch))`,
    `alter table stacks add column moves text`,
    `alter table stacks add column pool text not null default 'default'`,
    `alter table deployments add column worker text`,
    `alter table deployments add column traceparent text`,
  ];
}
