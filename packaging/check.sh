#!/usr/bin/env bash
# check.sh MAIN_JOB
# Checks the last commit as a user gets it, for this machine: two clones must pack the same
# bytes, and the archive, the .deb and `make install` must each give binaries that work.
set -euo pipefail
main_job=$(realpath "$1")
origin=file://$(git -C "$(dirname "$0")" rev-parse --show-toplevel)
target=$(go env GOOS)/$(go env GOARCH)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

git clone --quiet "$origin" first
make -C first dist TARGETS="$target"
(umask 077 && git clone --quiet "$origin" elsewhere/second && TZ=Asia/Tokyo make -C elsewhere/second dist TARGETS="$target")
diff first/dist/SHA256SUMS elsewhere/second/dist/SHA256SUMS
(cd first/dist && sha256sum --check SHA256SUMS)

mkdir unpacked
tar -xzf first/dist/*.tar.gz -C unpacked --strip-components=1
dpkg-deb --extract first/dist/*.deb package
GOBIN=$work/installed make -C first install
rm -rf first elsewhere

for binary in airdress airdress-agent; do
  cmp "unpacked/$binary" "package/usr/bin/$binary"
  [[ $("unpacked/$binary" --version) == "$binary v"* ]]
done
for binaries in unpacked installed; do
  "$binaries/airdress-agent" phone web --export "app-$binaries" # fails if the app was left out
  python3 "$main_job" "$binaries"
done
