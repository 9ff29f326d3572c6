#!/usr/bin/env bash
# Prints a release's section of the changelog. Fails unless the tag, Cargo.toml and the changelog agree on the version.
#
#   scripts/release-notes.sh TAG
set -euo pipefail
cd "$(dirname "$0")/.."

fail() {
  echo "$1" >&2
  exit 1
}

tag=${1:?usage: scripts/release-notes.sh TAG}
version=$(awk -F '"' '/^version = / { print $2; exit }' Cargo.toml)
[[ $tag == "v$version" ]] || fail "the tag is $tag, but Cargo.toml has version $version"

notes=$(awk -v version="$version" '/^## / { inside = ($2 == version); next } inside' CHANGELOG.md)
[[ -n $notes ]] || fail "CHANGELOG.md has no section \"## $version\""
echo "$notes"
