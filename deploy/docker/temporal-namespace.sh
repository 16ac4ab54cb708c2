#!/bin/sh
# Creates $TEMPORAL_NAMESPACE on the server at $TEMPORAL_ADDRESS, unless it is there. Safe to run again.
set -eu

# The server's port opens a little before it can answer.
for _ in $(seq 60); do
  if temporal operator namespace describe --namespace "$TEMPORAL_NAMESPACE" >/dev/null 2>&1 ||
    temporal operator namespace create --namespace "$TEMPORAL_NAMESPACE" --retention 168h; then
    exit 0
  fi
  sleep 2
done
echo "Could not create the namespace $TEMPORAL_NAMESPACE on $TEMPORAL_ADDRESS" >&2
exit 1
