#!/usr/bin/env bash
# Finds out what some unknown files hold, and leaves a spec and a page about them.
# Usage: inspect.sh FILE... (writes spec.json and records.html here)
set -euo pipefail

feedrace verify "$@"
feedrace head -n 1 "$@"
feedrace stats "$@"
feedrace schema "$@" > spec.json
feedrace view "$@" -o records.html
