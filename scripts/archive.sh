#!/usr/bin/env bash
# Builds one release archive and its checksum in dist/. The release workflow runs this on each system.
#
#   scripts/archive.sh TARGET
#
# The new binary writes its own manual pages and completions, so this machine must be able to run it. A musl target
# needs musl-gcc, and a Windows one needs 7z.
set -euo pipefail
cd "$(dirname "$0")/.."

target=${1:?usage: scripts/archive.sh TARGET}

# On Linux that makes one static file. On Windows it spares users the Visual C++ runtime.
if [[ $target != *-apple-* ]]; then
  export RUSTFLAGS="${RUSTFLAGS:-} -C target-feature=+crt-static"
fi
cargo build --locked --release --target "$target"

binary=${CARGO_TARGET_DIR:-target}/$target/release/sightline
if [[ $target == *-windows-* ]]; then
  binary+=.exe
fi
version=$("$binary" --version)
name=sightline-${version#sightline }-$target
folder=dist/$name

rm -rf "$folder" "$folder".{tar.gz,zip}
mkdir -p "$folder/completions"
cp -R "$binary" README.md CHANGELOG.md CONTRIBUTING.md LICENSE docs sample-sessions themes "$folder"
"$binary" man --into "$folder/man/man1"
"$binary" completions bash >"$folder/completions/sightline.bash"
"$binary" completions elvish >"$folder/completions/sightline.elv"
"$binary" completions fish >"$folder/completions/sightline.fish"
"$binary" completions powershell >"$folder/completions/_sightline.ps1"
"$binary" completions zsh >"$folder/completions/_sightline"

cd dist
if [[ $target == *-windows-* ]]; then
  archive=$name.zip
  7z a -bso0 "$archive" "$name"
else
  archive=$name.tar.gz
  # Without the variable, macOS adds a ._ file for each one that has attributes.
  COPYFILE_DISABLE=1 tar czf "$archive" "$name"
fi
rm -r "$name"

if [[ $target == *-apple-* ]]; then
  shasum --algorithm 256 "$archive" >"$archive.sha256"
else
  sha256sum "$archive" >"$archive.sha256"
fi
echo "dist/$archive"
