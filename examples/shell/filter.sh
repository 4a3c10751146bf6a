#!/usr/bin/env bash
# Filters or edits records with a jq program, such as 'select(.wheels[0] > 1)'.
# Usage: filter.sh PROGRAM IN OUT
set -euo pipefail
program=$1 in=$2 out=$3

# jq prints 1.0 as 1, so the dtypes must come from a spec.
spec=$(mktemp)
trap 'rm "$spec"' EXIT
feedrace schema "$in" > "$spec"

feedrace cat "$in" | jq -c "$program" | feedrace convert - --from jsonl --spec "$spec" -o "$out"
feedrace count "$out"
