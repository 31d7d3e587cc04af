#!/usr/bin/env bash
# Builds alive from its packages and from git, and runs each one's demo outside the checkout.
set -euo pipefail
here=$(realpath "$(dirname "$0")/..")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
# Shared, so that the dependencies are not compiled twice more.
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$here/target}

cargo package --manifest-path "$here/Cargo.toml" --workspace --no-verify --exclude-lockfile
mkdir "$work/crates"
for package in "$CARGO_TARGET_DIR"/package/alive*.crate; do
  tar -xzf "$package" -C "$work/crates"
done
{
  printf '[workspace]\nresolver = "3"\nmembers = ["crates/*"]\n[patch.crates-io]\n'
  for folder in "$work"/crates/alive-[a-z]*; do
    name=$(basename "$folder")
    echo "${name%-*} = { path = \"crates/$name\" }"
  done
  sed -n '/^\[profile/,$p' "$here/Cargo.toml"
} >"$work/Cargo.toml"
cp "$here/Cargo.lock" "$work"

cd "$work"
cargo install --path crates/alive-[0-9]* --root packaged --locked
# Otherwise cargo takes our crates from the checkout's own build, and compiles nothing from git.
cargo clean --manifest-path "$here/Cargo.toml" --release --workspace
cargo install --git "file://$here" alive --root from-git --locked
for way in packaged from-git; do
  "$way/bin/alive" --root "$way/demo" demo | tail -n 1
done
