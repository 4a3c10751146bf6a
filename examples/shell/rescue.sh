#!/usr/bin/env bash
# Saves what can be saved of a damaged file, which stays as it is.
# Usage: rescue.sh DAMAGED OUT
set -euo pipefail
damaged=$1 out=$2

if feedrace verify "$damaged"; then
    exit
fi
feedrace repair "$damaged" -o "$out"
feedrace verify "$out"
