import { healthPort } from "./schema.js";

// Before native sidecars, a Job ends only when its proxy does. These two scripts end the proxy with the main container.
// Each takes the shared directory, then the command to run. They use the BusyBox there, so no image needs a shell.
//
// The main container holds a file lock while it lives, and the proxy's script waits for that lock. The kernel releases
// a lock however its holder dies. A file written on exit would be missing after an out-of-memory kill.

/** A signal ends `wait` early, so wait again until the child is really gone. */
const supervise = `trap 'kill "$child" 2>/dev/null; signalled=1' TERM INT
signalled=1
while [ "$signalled" ]; do
  signalled=
  wait "$child"
  status=$?
  kill -0 "$child" 2>/dev/null || break
done`;

export const mainScript = `dir=$1; shift
exec 9>"$dir/alive" && "$dir/busybox" flock 9 && : >"$dir/started" || exit 1
tries=0
until [ -e "$dir/ready" ]; do
  tries=$((tries + 1))
  if [ -e "$dir/proxy-ended" ] || [ "$tries" -gt 900 ]; then
    echo "The Cloud SQL proxy did not start, so nothing was run" >&2
    exit 1
  fi
  "$dir/busybox" sleep 0.2
done
(exec "$@") 9>&- &
child=$!
${supervise}
exit "$status"
`;

export const proxyScript = `dir=$1; shift
"$@" &
child=$!
(
  if "$1" wait --http-port=${healthPort} --max=120s; then
    : >"$dir/ready"
    until [ -e "$dir/started" ]; do "$dir/busybox" sleep 0.2; done
    "$dir/busybox" flock 8 8<"$dir/alive" && : >"$dir/main-ended"
  fi
  kill "$child"
) &
${supervise}
: >"$dir/proxy-ended"
if [ -e "$dir/main-ended" ]; then
  echo "The main container has ended, and so has the Cloud SQL proxy"
  exit 0
fi
echo "The Cloud SQL proxy ended before the main container, with status $status" >&2
exit $((status ? status : 1))
`;
