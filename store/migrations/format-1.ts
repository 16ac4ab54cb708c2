/** The first format. A released migration is never edited: add the next one. */
export function format1(postgres: boolean): string[] {
  const serial = postgres ? "bigint generated always as identity primary key" : "integer primary key autoincrement";
  // Byte order on both databases, so that cursors and sorted lists agree.
  const name = postgres ? 'text collate "C"' : "text";
  const zero = "integer not null default 0";
  return [
    `create table stacks (
      id ${name} primary key, project text not null, stack text not null, listed ${zero}, next_sequence ${zero},
      backend text, organization text, program text, program_digest text,
      spec text, good_spec text, secure_config text, facts text, resources ${zero}, outputs text,
      guarded ${zero}, dirty ${zero}, last_run ${zero},
      protected ${zero}, hold_on_orphans ${zero}, require_approval text, rollback_on_failure ${zero},
      supersede ${zero}, paused ${zero}, drift text, drift_unsynced ${zero}, drifted ${zero},
      expires_at bigint, expiry_queued bigint, last_deployment text, swept_at bigint)`,
    `create index stacks_sweep on stacks (swept_at) where swept_at is not null`,
    `create index stacks_project on stacks (project, id)`,
    `create index stacks_expiry on stacks (expires_at) where expires_at is not null`,
    `create index stacks_unsynced on stacks (drift_unsynced)`,

    `create table deployments (
      n ${serial}, id text not null unique, stack_id ${name} not null, project text not null,
      sequence integer not null, rank integer not null, operation text not null, status text not null,
      source text not null, requested_by text not null, message text, options text not null,
      intent text, spec text, idempotency_key text, body_hash text, plan text, program text, program_digest text,
      stop text, applied ${zero}, running_ms bigint not null default 0,
      progress text not null, steps text not null default '[]', changes text not null default '{}',
      outputs text, error text, diff text, approval text, drift text, health text,
      possible_orphans text not null default '[]', rollback_id text, repair_id text, rollout_id text,
      last_event ${zero}, log_bytes bigint not null default 0, log_head integer, pruned ${zero},
      created_at bigint not null, started_at bigint, finished_at bigint)`,
    `create index deployments_stack on deployments (stack_id, n)`,
    `create index deployments_project on deployments (project, n)`,
    `create index deployments_status on deployments (status, n)`,
    `create index deployments_operation on deployments (operation, n)`,
    `create index deployments_queue on deployments (stack_id, status, rank, sequence)`,
    `create index deployments_prune on deployments (pruned, finished_at)`,
    `create unique index deployments_key on deployments (stack_id, idempotency_key)`,

    `create table runs (
      key text primary key, token text not null, deployment_id text not null, stack_id ${name} not null,
      step text not null, site text not null, processes text not null, batches ${zero},
      started_at bigint not null, deadline_at bigint not null, exited_at bigint, result text)`,
    `create index runs_stack on runs (stack_id, exited_at)`,
    `create index runs_site on runs (site) where exited_at is null`,
    `create index runs_deployment on runs (deployment_id)`,

    `create table events (
      deployment_id text not null, seq integer not null, type text not null, time bigint not null,
      data text not null, bytes integer not null, primary key (deployment_id, seq))`,

    `create table labels (
      stack_id ${name} not null, key text not null, value text not null, primary key (stack_id, key))`,
    `create index labels_value on labels (key, value, stack_id)`,

    `create table dependencies (
      stack_id ${name} not null, depends_on ${name} not null, primary key (stack_id, depends_on))`,
    `create index dependencies_target on dependencies (depends_on)`,

    `create table orphans (
      stack_id ${name} not null, project text not null, urn ${name} not null, deployment_id text not null,
      state text, outline text, found_at bigint not null, resolution text, resolved_by text,
      primary key (stack_id, urn, deployment_id))`,

    `create table rollouts (
      n ${serial}, id text not null unique, status text not null, reason text, plan text not null,
      patch text not null, caller text not null, projects text not null, open_wave ${zero}, approved_wave ${zero}, soak_until bigint,
      rollback_of text, created_at bigint not null, finished_at bigint)`,

    `create table members (
      rollout_id text not null, position integer not null, stack_id ${name} not null, project text not null,
      wave integer not null, depth integer not null, status text not null, forgiven ${zero}, deployment_id text,
      error_code text, error text, undo text, applied ${zero}, primary key (rollout_id, position))`,
    `create index members_status on members (rollout_id, status, position)`,

    `create table outbox (
      n ${serial}, id text not null, endpoint text, type text not null, body text not null,
      attempts ${zero}, due_at bigint not null)`,
    `create index outbox_due on outbox (endpoint, due_at)`,

    `create table tallies (series text primary key, value double precision not null)`,
    `create table flags (name text primary key, value text not null)`,
  ];
}
