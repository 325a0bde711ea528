#!/usr/bin/env bash
# Rewrites requirements/*.txt from requirements/*.in, keeping the pins that still fit. Needs uv.
set -euo pipefail
cd "$(dirname "$0")/../requirements"
compile() { uv pip compile --quiet --no-header --no-annotate "$@"; }

# These two are for every Python from 3.11, so a pin that only some need has a marker.
compile --universal --python-version 3.11 run.in --output-file run.txt >/dev/null
compile --universal --python-version 3.11 dev.in --constraint run.txt --output-file dev.txt >/dev/null
# The wheels of ROS exist only for Linux x86-64 with Python 3.11 and 3.12.
compile --python-version 3.11 ros.in --constraint run.txt --constraint dev.txt \
  --output-file ros.txt >/dev/null

# Every pin must come as a wheel, and nothing that they need may be missing.
for version in 3.11 3.12 3.13 3.14; do
  compile --python-version "$version" --only-binary :all: run.txt dev.txt |
    while read -r pin; do
      grep -qF "$pin" run.txt dev.txt || { echo "Python $version also needs $pin" >&2; exit 1; }
    done
done
