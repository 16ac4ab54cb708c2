// The scripts around k0sctl. They read its document on standard input, and the rest from K0S_* variables.
// A change to their text makes every cluster run `k0sctl apply` again.

/** Checks k0sctl's version, and writes the keys into a private home directory that is removed on exit. */
const prepare = `set -eu
if ! command -v k0sctl >/dev/null; then
  echo "k0sctl is not on the worker's PATH. Install k0sctl v0.32.2 or later" >&2
  exit 127
fi
found=$(k0sctl version </dev/null | sed -n 's/^version: v//p')
if [ "$(printf '%s\\n' 0.32.2 "$found" | sort -t. -k1,1n -k2,2n -k3,3n | head -n 1)" != 0.32.2 ]; then
  echo "k0sctl v0.32.2 or later is needed, and the worker has \${found:-an unknown version}" >&2
  exit 1
fi
umask 077
home=$(mktemp -d "\${TMPDIR:-/tmp}/k0sctl.XXXXXX")
trap 'rm -rf "$home"' EXIT
trap 'exit 1' HUP INT TERM
mkdir "$home/keys"
for key in $K0S_KEYS; do
  eval "printf '%s\\n' \\"\\$K0S_KEY_$key\\"" >"$home/keys/$key"
  unset "K0S_KEY_$key"
done
printf %s "$K0S_KNOWN_HOSTS" >"$home/known_hosts"
export HOME="$home" XDG_CACHE_HOME="$home/cache" SSH_KNOWN_HOSTS="$home/known_hosts"
unset SSH_AUTH_SOCK DRY_RUN DEBUG TRACE
`;

/** Prints the kubeconfig, and nothing else, on standard output. */
export const applyScript = `${prepare}k0sctl apply --config - --kubeconfig-out "$home/kubeconfig" \\
  \${K0S_API_URL:+--kubeconfig-api-address "$K0S_API_URL"} >&2
if [ ! -s "$home/kubeconfig" ]; then echo "k0sctl wrote no kubeconfig" >&2; exit 1; fi
cat "$home/kubeconfig"
`;

export const resetScript = `${prepare}k0sctl reset --config - --force >&2
`;
