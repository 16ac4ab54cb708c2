/** Adds versions of programs' code, with their files and their sources, and the version of each stack and deployment. */
export function format3(postgres: boolean): string[] {
  const serial = postgres ? "bigint generated always as identity primary key" : "integer primary key autoincrement";
  const name = postgres ? 'text collate "C"' : "text";
  return [
    `create table blobs (hash ${name} primary key, parts integer not null, used_at bigint not null)`,
    `create table blob_parts (hash ${name} not null, part integer not null, data text not null, primary key (hash, part))`,

    `create table versions (
      n ${serial}, id text not null unique, program text not null, source text not null, tree text not null,
      layout text not null, info text not null, git_commit text, author text, subject text, block text,
      created_at bigint not null, used_at bigint not null)`,
    `create index versions_program on versions (program, n)`,
    `create table commit_versions (
      program text not null, git_commit ${name} not null, version text not null, primary key (program, git_commit))`,
    `create index commit_versions_version on commit_versions (version)`,
    `create table programs (
      name ${name} primary key, source text not null, follows integer not null, latest text, current text,
      error text, rolled_out text, rollout_id text, rollout_error text)`,
    `create table sources (
      name text primary key, refs text not null default '{}', git_commit text, seen text, error text,
      tried_at bigint not null default 0, synced_at bigint, pull_request_error text)`,
    `create table pull_requests (
      source text not null, number integer not null, git_commit text not null, work text not null,
      reported text, comment_id text, primary key (source, number))`,

    `alter table stacks add column version text`,
    `alter table stacks add column good_version text`,
    `alter table stacks add column earlier_spec text`,
    `alter table stacks add column earlier_version text`,
    `alter table stacks add column pinned integer not null default 0`,
    `create index stacks_version on stacks (version)`,
    `alter table deployments add column version text`,
    `alter table rollouts add column versions text not null default '{}'`,
    `alter table rollouts add column current_before text not null default '{}'`,
    `alter table members add column version_before text`,
  ];
}
