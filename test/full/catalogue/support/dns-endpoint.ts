const text = { type: "string" };
const object = (properties: object) => ({ type: "object", properties });
const endpoint = object({
  dnsName: text,
  recordType: text,
  recordTTL: { type: "integer" },
  targets: { type: "array", items: text },
});

/** The part of external-dns's CRD that the gateway uses. Any other field is refused. */
export const dnsEndpointCrd = JSON.stringify({
  apiVersion: "apiextensions.k8s.io/v1",
  kind: "CustomResourceDefinition",
  metadata: {
    name: "dnsendpoints.externaldns.k8s.io",
    annotations: { "api-approved.kubernetes.io": "unapproved, for tests" },
  },
  spec: {
    group: "externaldns.k8s.io",
    scope: "Namespaced",
    names: { kind: "DNSEndpoint", plural: "dnsendpoints" },
    versions: [
      {
        name: "v1alpha1",
        served: true,
        storage: true,
        schema: { openAPIV3Schema: object({ spec: object({ endpoints: { type: "array", items: endpoint } }) }) },
      },
    ],
  },
});
