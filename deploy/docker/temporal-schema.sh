#!/bin/sh
# Creates Temporal's tables, or brings them up to the image's version. Safe to run again.
set -eu

sql_tool() {
  temporal-sql-tool --plugin postgres12 --ep postgres -p 5432 -u stackyard "$@"
}

# migrate DATABASE SCHEMA
migrate() {
  sql_tool --db "$1" setup-schema -v 0.0
  sql_tool --db "$1" update-schema -d "/etc/temporal/schema/postgresql/v12/$2/versioned"
}

migrate temporal temporal
migrate temporal_visibility visibility
