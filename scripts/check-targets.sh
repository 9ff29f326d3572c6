#!/usr/bin/env bash
# Type-checks and lints the program, its tests and its benchmark for other systems, from Linux or macOS.
#
#   scripts/check-targets.sh [TARGET...]    by default, macOS and Windows
#
# A standard library that the toolchain lacks is added with rustup. No C is compiled, and nothing is linked or run.
set -euo pipefail
cd "$(dirname "$0")/.."

(($#)) || set -- aarch64-apple-darwin x86_64-pc-windows-msvc

for target; do
  printf '\n== %s\n' "$target"
  [[ -d $(rustc --print target-libdir --target "$target") ]] || rustup target add "$target"
  # Build scripts compile C even for a check. `true` stands in for the target's compiler and archiver.
  env "CC_${target//-/_}=true" "AR_${target//-/_}=true" \
    cargo clippy --locked --all-targets --target "$target" -- -D warnings
done
