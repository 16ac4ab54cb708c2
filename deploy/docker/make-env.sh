#!/bin/sh
# Usage: sh deploy/docker/make-env.sh [FILE]
# Writes new random secrets for docker-compose.yml, by default to the .env beside it.
set -eu

file=${1:-"$(dirname "$0")/../../.env"}
if [ -e "$file" ]; then
  echo "$file exists, and is left as it is: with new keys, stored secrets could not be read." >&2
  exit 1
fi

umask 077
for name in POSTGRES_PASSWORD STACKYARD_TOKEN STACKYARD_ENCRYPTION_KEY PULUMI_CONFIG_PASSPHRASE; do
  # Hex needs no escaping in a database URL.
  echo "$name=$(od -An -v -N32 -tx1 /dev/urandom | tr -d ' \n')"
done >"$file"
echo "Wrote $file. Back it up, and keep it out of version control."
