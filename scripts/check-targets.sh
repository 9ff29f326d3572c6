#!/usr/bin/env bash
# Type-checks and lints the program, its tests and its benchmark for other systems, from Linux or macOS.
#
#   scripts/check-targets.sh [TARGET...]    by default, macOS and Windows
#
# A standard library that the toolchain lacks is added with rustup. No C is compiled, and nothing is linked or run.
set -euo pipefail
cd "$(dirname "$0")/.."

(($#)) || set -- aarch64-apple-darwin x86_64-pc-windows-msvc

# Build scripts compile C even for a check. `true` stands in for the compiler, and this for the archiver, whose output
# has to exist.
mkdir -p target
archiver=$PWD/target/empty-archiver
cat >"$archiver" <<'END'
#!/bin/sh
for word; do
  case $word in *.a) touch "${word#-out:}" ;; esac
done
END
chmod +x "$archiver"

for target; do
  printf '\n== %s\n' "$target"
  [[ -d $(rustc --print target-libdir --target "$target") ]] || rustup target add "$target"
  env "CC_${target//-/_}=true" "AR_${target//-/_}=$archiver" \
    cargo clippy --locked --all-targets --target "$target" -- -D warnings
done
