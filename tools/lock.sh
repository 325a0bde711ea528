#!/usr/bin/env bash
# Rewrites requirements/*.txt from requirements/*.in. Needs uv.
set -euo pipefail
cd "$(dirname "$0")/../requirements"
compile() { uv pip compile --quiet --no-header --no-annotate --python-version 3.11 "$@"; }

together=$(mktemp)
compile run.in ros.in dev.in >"$together"
for group in run ros dev; do
  compile "$group.in" --constraint "$together" >"$group.txt"
done
rm "$together"
