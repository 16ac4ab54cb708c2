# A tenant with ten objects and one secret. A release changes one of them.
import pulumi
import pulumi_kubernetes as k8s

config = pulumi.Config()
namespace = k8s.core.v1.Namespace("tenant").metadata.name
metadata = {"namespace": namespace}

account = k8s.core.v1.ServiceAccount("app", metadata=metadata)
rules = [{"api_groups": [""], "resources": ["configmaps"], "verbs": ["get"]}]
role = k8s.rbac.v1.Role("app", metadata=metadata, rules=rules)
k8s.rbac.v1.RoleBinding(
    "app",
    metadata=metadata,
    role_ref={"api_group": "rbac.authorization.k8s.io", "kind": "Role", "name": role.metadata.name},
    subjects=[{"kind": "ServiceAccount", "name": account.metadata.name, "namespace": namespace}],
)
k8s.core.v1.Secret("password", metadata=metadata, string_data={"password": config.require_secret("password")})
for name in ["limits", "features", "routes", "theme"]:
    k8s.core.v1.ConfigMap(name, metadata=metadata, data={"name": name})
annotations = {"release": config.require("release"), "code": "first"}
k8s.core.v1.ConfigMap("release", metadata={"namespace": namespace, "annotations": annotations})

pulumi.export("namespace", namespace)
