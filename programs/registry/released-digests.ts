/**
 * The catalogue programs that still behave as they did in the last release.
 *
 * `digest` is what that release stored in its stacks. `textHash` is the hash of the program's present text, and
 * `scripts/keep-digest.ts` rewrites it. A program whose resources have changed since the release has no row.
 */
export const releasedDigests: Record<string, { digest: string; textHash: string }> = {
  "aks-cluster": { digest: "8bdb084ffd2166f9", textHash: "5509ca14b0381685" },
  "cluster-registry": { digest: "87bc634c3ff23c7f", textHash: "13df950e4b275ea8" },
  "ec2-host": { digest: "491836234bd25714", textHash: "3bf2020cb5a055b1" },
  "hetzner-addons": { digest: "9ae9f801d477f1ea", textHash: "360d53389671bdbe" },
  "hetzner-cluster": { digest: "e6aef0e8b8a96299", textHash: "878dff35414a93c0" },
  "manifest-install": { digest: "b907f9184c26399a", textHash: "ce0d1f4459349273" },
  "ssh-bootstrap": { digest: "41c2fb2c89c4e052", textHash: "6c9df6bef068d4e7" },
  "tenant-service": { digest: "ce88f5c2930eb09a", textHash: "5fbcc4eac5d120df" },
};
