/** Adds resources and their changes, kept states, policies' results, shared values, windows and freezes. */
export function format4(postgres: boolean): string[] {
  const serial = postgres ? "bigint generated always as identity primary key" : "integer primary key autoincrement";
  const name = postgres ? 'text collate "C"' : "text";
  return [
    `create table resources (
      n ${serial}, stack_id ${name} not null, project text not null, urn text not null, type text not null,
      id text, id_start text, parent text, protect integer not null, external integer not null, search text not null)`,
    `create index resources_stack on resources (stack_id, n)`,
    `create index resources_project on resources (project, n)`,
    `create index resources_type on resources (type, n)`,
    `create index resources_id on resources (id_start, n)`,
    ...(postgres ? postgresSearch : sqliteSearch),
    `alter table stacks add column inventory_due bigint`,
    `create index stacks_inventory on stacks (inventory_due) where inventory_due is not null`,
    // Has the workers read each stack's state once.
    `update stacks set inventory_due = 0, facts = null where program is not null`,

    `create table changes (
      n ${serial}, deployment_id text not null, stack_id ${name} not null, step text not null, urn text not null,
      diff text not null, subject text not null, time bigint not null)`,
    `create index changes_deployment on changes (deployment_id, n)`,
    `create index changes_stack on changes (stack_id, n)`,
    `create table states (
      deployment_id text not null, role text not null, part integer not null, stack_id ${name} not null,
      data text not null, primary key (deployment_id, role, part))`,
    `alter table deployments add column policy text`,

    `create table shared_values (
      name ${name} primary key, selector text, project text, program text, sealed text not null,
      revision text not null, updated_by text not null, updated_at bigint not null)`,
    `create table shared_uses (
      stack_id ${name} not null, name ${name} not null, revision text not null, primary key (stack_id, name))`,

    `create table freezes (
      id text primary key, reason text not null, starts_at bigint not null, ends_at bigint not null,
      created_by text not null)`,
    `alter table stacks add column maintenance_window text`,
    `alter table deployments add column waits integer not null default 0`,
    `alter table deployments add column override text`,
    `alter table rollouts add column override text`,
    `alter table members add column not_before bigint`,
    `create index members_stack on members (stack_id, status)`,

    `alter table rollouts add column change text`,
    `alter table members add column change text`,
    `alter table stacks add column listed_keys text`,
  ];
}

/** Without the extension, or the right to add it, a search still works and reads every row. */
const postgresSearch: string[] = [
  `do $$ begin
    create extension if not exists pg_trgm;
    create index resources_search on resources using gin (search gin_trgm_ops);
  exception when others then
    raise warning 'Searches by name have no index: %', sqlerrm;
  end $$`,
];

const sqliteSearch: string[] = [
  `create virtual table resources_search using fts5 (
    search, content = 'resources', content_rowid = 'n', tokenize = 'trigram case_sensitive 1')`,
  `create trigger resources_added after insert on resources begin
    insert into resources_search (rowid, search) values (new.n, new.search);
  end`,
  `create trigger resources_removed after delete on resources begin
    insert into resources_search (resources_search, rowid, search) values ('delete', old.n, old.search);
  end`,
];
