/** Adds people, tokens, rights by label, the audit log, signing keys, workers, and the count of a log's lines. */
export function format5(postgres: boolean): string[] {
  const serial = postgres ? "bigint generated always as identity primary key" : "integer primary key autoincrement";
  const name = postgres ? 'text collate "C"' : "text";
  return [
    `create table people (
      n ${serial}, id text not null unique, issuer text not null, subject text not null, name text not null,
      group_names text not null, signed_in_at bigint not null, unique (issuer, subject))`,
    `create table tokens (
      n ${serial}, id text not null unique, kind text not null, hash text not null unique, name text not null,
      owner_id text not null, owner_name text not null, maker text, maker_id text,
      maker_owner_id text not null, depth integer not null, own_grant text not null, token_check text,
      created_at bigint not null, expires_at bigint not null, used_at bigint, revoked_at bigint)`,
    `create index tokens_maker on tokens (maker_id, n)`,
    `create index tokens_maker_owner on tokens (maker_owner_id, n)`,
    `create index tokens_expiry on tokens (expires_at)`,
    `alter table token_lists add column rules text`,

    `create table kept_labels (
      stack_id ${name} not null, key text not null, value text not null, primary key (stack_id, key))`,
    `create view access_labels as
      select stack_id, key, value from labels
      union all
      select stack_id, key, value from kept_labels
      where not exists (select 1 from stacks where stacks.id = kept_labels.stack_id and listed = 1)`,
    `alter table stacks add column approvers integer not null default 1`,
    `alter table stacks add column separate_approver integer not null default 0`,

    `create table audit (
      n ${serial}, time bigint not null, actor_kind text not null, actor_name text not null, token_id text,
      owner_name text not null, via text, address text, action ${name} not null, target text not null,
      stack_id ${name}, project text, outcome text not null, details text not null, prunes_before bigint)`,
    `create index audit_time on audit (time)`,
    ...["actor_name", "owner_name", "token_id", "action", "target", "project"].map(
      (column) => `create index audit_${column} on audit (${column}, n)`,
    ),
    `create index audit_refusals on audit (n) where outcome = 'refused'`,
    `create index audit_prunes on audit (prunes_before) where prunes_before is not null`,
    ...(postgres ? postgresAppendOnly : sqliteAppendOnly),

    `create table signing_keys (
      id text primary key, public_key text not null, private_key text not null,
      created_at bigint not null, signs_from bigint not null)`,

    `create table workers (
      hostname ${name} not null, pid integer not null, site text not null, facts text not null,
      started_at bigint not null, counts_until bigint not null, primary key (hostname, pid))`,
    `alter table events add column line_ends integer`,
    ...(postgres ? [] : sqliteStatistics),
  ];
}

/**
 * SQLite gathers no statistics by itself. Without any, it looks for one stack's `up` among those of all stacks. These are
 * fixed ones: the rows in all, and then the rows that share a value of each further column.
 */
const sqliteStatistics: string[] = [
  `analyze sqlite_schema`,
  `delete from sqlite_stat1 where tbl = 'deployments'`,
  `insert into sqlite_stat1 values
    ('deployments', 'deployments_stack', '1000000 100 1'),
    ('deployments', 'deployments_key', '1000000 100 1'),
    ('deployments', 'deployments_queue', '1000000 100 20 20 1'),
    ('deployments', 'deployments_status', '1000000 1000 1'),
    ('deployments', 'deployments_project', '1000000 10000 1'),
    ('deployments', 'deployments_operation', '1000000 100000 1')`,
  `analyze sqlite_schema`,
];

// An entry is never changed, and is deleted only once another entry says that the log is pruned past it.

const postgresAppendOnly: string[] = [
  `create function audit_is_append_only() returns trigger language plpgsql as $$ begin
    if tg_op = 'DELETE' then
      if exists (select 1 from audit where prunes_before > old.time) then return old; end if;
    end if;
    raise exception 'The audit log is append-only.';
  end $$`,
  `create trigger audit_rows before update or delete on audit for each row execute function audit_is_append_only()`,
  `create trigger audit_table before truncate on audit execute function audit_is_append_only()`,
];

const sqliteAppendOnly: string[] = [
  `create trigger audit_updated before update on audit
  begin select raise(abort, 'The audit log is append-only.'); end`,
  `create trigger audit_deleted before delete on audit
  when not exists (select 1 from audit where prunes_before > old.time)
  begin select raise(abort, 'The audit log is append-only.'); end`,
];
