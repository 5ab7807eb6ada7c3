#!/usr/bin/env bash
# pack.sh VERSION OS ARCH BINARIES OUT
# Packs the binaries into an archive, and for Linux also a .deb. `make dist` runs it. Nothing
# that it writes depends on the time, the user, the umask or the checkout's path.
set -euo pipefail
umask 022
export LC_ALL=C TZ=UTC

version=$1 os=$2 arch=$3 binaries=$4 out=$5
: "${SOURCE_DATE_EPOCH:?set it to the time that every file is to have}"
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

# The licences of all that is linked in, most of which ask to go with any copy.
notices() {
  local module folder file
  {
    echo "Go $(go env GOROOT)"
    GOOS=$os GOARCH=$arch go list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}' ./cmd/...
  } | sort -u | while read -r module folder; do
    for file in "$folder"/{LICEN[CS]E,COPYING,NOTICE}*; do
      [[ -f $file ]] || continue
      printf '==== %s: %s\n\n' "$module" "${file##*/}"
      cat "$file"
      echo
    done
  done
}

# documents FOLDER
documents() {
  install -d "$1/docs"
  install -m 644 README.md LICENSE SECURITY.md CHANGELOG.md "$stage/THIRD-PARTY-LICENSES" "$1"
  install -m 644 docs/*.* "$1/docs"
}

archive() {
  local name=airdress_${version#v}_${os}_$arch
  documents "$stage/$name"
  install -m 755 "$binaries"/airdress{,-agent} "$stage/$name"
  tar -C "$stage" --create --format=ustar --sort=name --owner=0 --group=0 --numeric-owner --mtime="@$SOURCE_DATE_EPOCH" "$name" |
    gzip --no-name >"$out/$name.tar.gz"
}

deb() {
  # For dpkg it is ~ that sorts a pre-release before its release.
  local root=$stage/deb release
  release=$(tr - '~' <<<"${version#v}")
  documents "$root/usr/share/doc/airdress"
  mv "$root"/usr/share/doc/airdress/{LICENSE,copyright}
  install -m 755 -D -t "$root/usr/bin" "$binaries"/airdress{,-agent}
  install -m 644 -D -t "$root/usr/lib/systemd/system" packaging/deb/airdress-operator.service
  install -m 644 -D packaging/deb/sysusers "$root/usr/lib/sysusers.d/airdress.conf"
  install -m 600 -D packaging/deb/default "$root/etc/default/airdress-operator"
  install -m 755 -D -t "$root/DEBIAN" packaging/deb/{postinst,prerm,postrm}
  echo /etc/default/airdress-operator >"$root/DEBIAN/conffiles"
  sed "s/@VERSION@/$release/; s/@ARCH@/$arch/" packaging/deb/control >"$root/DEBIAN/control"
  find "$root" -exec touch --date="@$SOURCE_DATE_EPOCH" {} +
  dpkg-deb --root-owner-group -Zgzip -z6 --build "$root" "$out/airdress_${version#v}_$arch.deb" >/dev/null
}

notices >"$stage/THIRD-PARTY-LICENSES"
archive
[[ $os != linux ]] || deb
