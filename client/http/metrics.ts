// The figures are in the store and not in this process, so a client library's own counters have nothing to add.
import { bucketSeconds, type Figures } from "../../store/tallies.js";

export function renderMetrics(figures: Figures): string {
  const { tallies, unfinished, oldestQueuedAt } = figures;
  const lines: string[] = [];
  const family = (name: string, type: string, help: string): void =>
    void lines.push(`# HELP ${name} ${help}`, `# TYPE ${name} ${type}`);
  const single = (name: string, type: string, help: string, value: number = 0): void => {
    family(name, type, help);
    lines.push(`${name} ${value}`);
  };
  const histogram = (name: string, help: string): void => {
    family(name, "histogram", help);
    for (const [series, sum] of tallies) {
      const [base, labels, part] = series.split("|");
      if (base !== name || part !== "sum") continue;
      let count = 0;
      for (const bound of bucketSeconds) {
        count += tallies.get(`${name}|${labels}|${bound}`) ?? 0;
        lines.push(`${name}_bucket{${labels},le="${bound === Infinity ? "+Inf" : bound}"} ${count}`);
      }
      lines.push(`${name}_sum{${labels}} ${sum}`, `${name}_count{${labels}} ${count}`);
    }
  };

  single("stackyard_queue_depth", "gauge", "Deployments that have not started.", unfinished.get("queued"));
  single(
    "stackyard_queue_oldest_seconds",
    "gauge",
    "How long the oldest of them has waited.",
    (Date.now() - (oldestQueuedAt ?? Date.now())) / 1000,
  );
  single("stackyard_deployments_running", "gauge", "Deployments that are running.", unfinished.get("running"));
  single(
    "stackyard_deployments_awaiting_approval",
    "gauge",
    "Deployments that wait for approval.",
    unfinished.get("awaiting_approval"),
  );
  single(
    "stackyard_open_orphans",
    "gauge",
    "Possible orphans that nobody has adopted or dismissed.",
    figures.openOrphans,
  );
  single("stackyard_drifted_stacks", "gauge", "Stacks whose last drift check found drift.", figures.driftedStacks);
  single(
    "stackyard_webhooks_undelivered",
    "gauge",
    "Webhook messages that are still to be delivered.",
    figures.undeliveredWebhooks,
  );
  single(
    "stackyard_recoveries_total",
    "counter",
    "Engine runs that were lost.",
    tallies.get("stackyard_recoveries_total"),
  );
  family("stackyard_deployments_total", "counter", "Finished deployments.");
  for (const [series, value] of tallies)
    if (series.startsWith("stackyard_deployments_total{")) lines.push(`${series} ${value}`);
  histogram("stackyard_queue_wait_seconds", "From a deployment's acceptance to its start.");
  histogram("stackyard_step_duration_seconds", "How long each try of a step took.");
  return `${lines.join("\n")}\n`;
}
