// A tenant with ten objects and one secret. A release changes one of them.
import * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";

const config = new pulumi.Config();
const namespace = new k8s.core.v1.Namespace("tenant").metadata.name;
const metadata = { namespace };

const account = new k8s.core.v1.ServiceAccount("app", { metadata });
const role = new k8s.rbac.v1.Role("app", {
  metadata,
  rules: [{ apiGroups: [""], resources: ["configmaps"], verbs: ["get"] }],
});
new k8s.rbac.v1.RoleBinding("app", {
  metadata,
  roleRef: { apiGroup: "rbac.authorization.k8s.io", kind: "Role", name: role.metadata.name },
  subjects: [{ kind: "ServiceAccount", name: account.metadata.name, namespace }],
});
new k8s.core.v1.Secret("password", { metadata, stringData: { password: config.requireSecret("password") } });
for (const name of ["limits", "features", "routes", "theme"]) {
  new k8s.core.v1.ConfigMap(name, { metadata, data: { name } });
}
const annotations = { release: config.require("release"), code: "first" };
new k8s.core.v1.ConfigMap("release", { metadata: { namespace, annotations } });

export { namespace };
