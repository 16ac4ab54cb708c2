/**
 * Records on whose behalf later work acts, so that its rights can be checked again when it does. It also adds a stack's
 * last update, the secrets in its state, which are to be masked, and what it takes to undo a rollout.
 */
export function format2(): string[] {
  return [
    `alter table deployments add column actor text`,
    `alter table deployments add column profiles text`,
    `alter table stacks add column expiry_actor text`,
    `alter table stacks add column drift_actor text`,
    `alter table stacks add column state_secrets text`,
    // Has each stack's state read again, which fills that column.
    `update stacks set facts = null`,
    `alter table rollouts add column actor text`,
    `alter table rollouts add column approvals text not null default '[]'`,
    `alter table members add column way_back text`,
    `alter table stacks add column last_update text`,
    `update stacks set last_update = (
      select d.id from deployments d
      where d.stack_id = stacks.id and d.operation in ('up', 'destroy') and d.status in ('succeeded', 'failed')
      order by d.n desc limit 1)`,
    `create table token_lists (
      hostname text not null, pid integer not null, tokens text not null,
      started_at bigint not null, renewed_at bigint not null, primary key (hostname, pid))`,
  ];
}
