// A deployment's trace, in the JSON form of OpenTelemetry's protocol, OTLP.
import { hash } from "node:crypto";
import { chunk } from "es-toolkit";
import { parseTraceparent } from "../model/deployments/traceparent.js";
import { toListedDeployment } from "../service/deployments/views.js";
import type { Service } from "../service/service.js";
import { findDeployment } from "../store/deployments.js";
import { readStepsAndResources } from "../store/events.js";
import { spansOf, type Span } from "./spans.js";

/** Collectors limit a request to a few MiB. */
const SPANS_PER_REQUEST = 1000;
const spanKinds = { internal: 1, consumer: 5 } as const;
const STATUS_ERROR = 2;

/** None if the deployment has been purged, or if its caller's own trace is not sampled. */
export async function traceBodies(service: Service, id: string): Promise<string[]> {
  const row = await findDeployment(service.store.db, id);
  const caller = parseTraceparent(row?.traceparent);
  if (!row || caller?.sampled === false) return [];
  const traceId = caller?.traceId ?? hashOf(id, 32);

  function encode({ key, parentKey, name, start, end, attributes, error }: Span): object {
    return {
      traceId,
      spanId: hashOf(`${id} ${key}`, 16),
      parentSpanId: parentKey === undefined ? caller?.spanId : hashOf(`${id} ${parentKey}`, 16),
      name,
      kind: parentKey === undefined ? spanKinds.consumer : spanKinds.internal,
      startTimeUnixNano: `${start}000000`,
      // The two times can come from the clocks of two machines.
      endTimeUnixNano: `${Math.max(start, end)}000000`,
      attributes: keyValues(attributes),
      status: error === undefined ? undefined : { code: STATUS_ERROR, message: error },
    };
  }
  const spans = spansOf(toListedDeployment(service, row), await readStepsAndResources(service.store.db, id));
  const resource = { attributes: keyValues({ "service.name": "stackyard" }) };
  return chunk(spans, SPANS_PER_REQUEST).map((some) => {
    const scopeSpans = [{ scope: { name: "stackyard" }, spans: some.map(encode) }];
    return JSON.stringify({ resourceSpans: [{ resource, scopeSpans }] });
  });
}

function keyValues(attributes: Span["attributes"]): object[] {
  const given = Object.entries(attributes).filter(([, value]) => value !== null);
  return given.map(([key, stringValue]) => ({ key, value: { stringValue } }));
}

/** IDs are hashes, so a trace that is delivered twice has the same spans. */
function hashOf(text: string, digits: number): string {
  return hash("sha256", text).slice(0, digits);
}
