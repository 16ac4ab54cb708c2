# docs/operations/containers.md has an example.

image:
  # Build the repository's Dockerfile, and push it to a registry of your own.
  repository: ""
  # Default: the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

temporal:
  address: ""
  namespace: stackyard

# Each names a key of a Secret that you have made. The chart holds no secret itself.
secrets:
  databaseUrl: { name: stackyard, key: database-url }
  encryptionKey: { name: stackyard, key: encryption-key }
  # Only the API gets it. Set it to null if people sign in, and no fixed admin token is wanted.
  token: { name: stackyard, key: token }
  # Only workers get it. Stacks in the store have keys of their own, and need none.
  passphrase: { name: stackyard, key: passphrase, optional: true }

# What stackyard.yaml would hold.
settings: {}

api:
  replicas: 2
  resources:
    requests: { cpu: 100m, memory: 256Mi }
  env: []
  envFrom: []
  volumes: []
  volumeMounts: []
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  serviceAccountName: ""

# What all pools share.
worker:
  replicas: 2
  # How many engines each worker runs at once.
  slots: 4
  # How long a stopping worker may wait for its updates: a deployment's time limit, and the grace after it.
  drainSeconds: 9000
  resources:
    requests: { cpu: "1", memory: 2560Mi }
  env: []
  envFrom: []
  volumes: []
  volumeMounts: []
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  serviceAccountName: ""

# Each pool is a Deployment. A key that a pool sets takes the place of that key of `worker`.
pools:
  default: {}

ingress:
  # Without a host, there is no Ingress.
  host: ""
  className: ""
  tlsSecretName: ""
  annotations: {}
