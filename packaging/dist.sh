#!/usr/bin/env bash
# dist.sh DIRECTORY OS/ARCH...: builds an archive for each platform, a .deb for each Linux, and SHA256SUMS. Run it by make dist.
# One commit and one version of Go give the same binaries; the same tar, gzip, zip and dpkg-deb then give the same packages.
set -euo pipefail
umask 022
export CGO_ENABLED=0 LC_ALL=C TZ=UTC
out=$(realpath -m "$1")
shift
cd "$(dirname "$0")/.."

for tool in git tar gzip zip dpkg-deb sha256sum; do
  command -v $tool >/dev/null || { echo "make dist needs $tool; install it" >&2; exit 1; }
done
for platform; do
  [[ $platform =~ ^(linux|darwin|windows)/(amd64|arm64)$ ]] ||
    { echo "$platform is not a platform; write linux, darwin or windows, and /amd64 or /arm64" >&2; exit 1; }
done

commit=$(git rev-parse HEAD)
export SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-$(git log -1 --format=%ct)}
if [ -z "${VERSION:-}" ]; then
  VERSION=$(git describe --tags --abbrev=12 --match 'v[0-9]*' 2>/dev/null) ||
    VERSION=v0.0.0-$(git log -1 --date=format-local:%Y%m%d%H%M%S --format=%cd)-${commit:0:12}
  [ -z "$(git status --porcelain)" ] || VERSION+=+dirty
fi
[[ $VERSION =~ ^v[0-9][0-9A-Za-z.+-]*$ ]] || { echo "VERSION=$VERSION is not a version such as v1.2.0" >&2; exit 1; }
# To dpkg, a commit after a tag is newer with a plus, and a pre-release is older with a tilde.
deb_version=$(sed -E 's/^v//; s/-([0-9]+)-g([0-9a-f]{12})/+\1.g\2/; s/-/~/; s/-/./g' <<<"$VERSION")

maintainer=${MAINTAINER:-$(git log -1 --format='%an <%ae>')}
# The docs link to these by their paths.
manual='docs flows internal/ui/openapi.yaml'

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir "$work/out" "$work/completions"

# compile OS ARCH
compile() {
  [ -d "$work/$1-$2" ] || GOOS=$1 GOARCH=$2 go build ${TRIM--trimpath} -buildvcs=false \
    -ldflags="-s -X main.release=$VERSION -X main.commit=$commit" -o "$work/$1-$2/" ./cmd/levada
}

# archive OS ARCH
archive() {
  local name=levada_${VERSION#v}_$1_$2
  mkdir "$work/$name"
  cp -r "$work/$1-$2"/* "$work/completions" LICENSE NOTICE README.md "$work/$name"
  cp -r --parents $manual "$work/$name"
  chmod -R u=rwX,go=rX "$work/$name"
  find "$work/$name" -exec touch -d "@$SOURCE_DATE_EPOCH" {} +
  if [ "$1" = windows ]; then
    (cd "$work" && find "$name" | sort | zip -q -X -@ "out/$name.zip")
  else
    tar -C "$work" --sort=name --owner=0 --group=0 --numeric-owner -c "$name" | gzip -n >"$work/out/$name.tar.gz"
  fi
  rm -r "${work:?}/$name"
}

# deb ARCH
deb() {
  local root=$work/deb-$1
  local doc=$root/usr/share/doc/levada
  install -D "$work/linux-$1/levada" "$root/usr/bin/levada"
  install -Dm644 "$work/completions/levada.bash" "$root/usr/share/bash-completion/completions/levada"
  install -Dm644 "$work/completions/levada.zsh" "$root/usr/share/zsh/vendor-completions/_levada"
  install -Dm644 -t "$root/usr/share/fish/vendor_completions.d" "$work/completions/levada.fish"
  install -Dm644 -t "$root/lib/systemd/system" packaging/systemd/*
  install -Dm644 packaging/deb/lintian-overrides "$root/usr/share/lintian/overrides/levada"
  install -Dm644 -t "$doc" packaging/deb/copyright NOTICE README.md "$work/linux-$1/THIRD-PARTY-NOTICES.txt"
  cp -r --parents $manual "$doc"
  printf 'levada (%s) unstable; urgency=medium\n\n  * Built from commit %s.\n\n -- %s  %s\n' \
    "$deb_version" "${commit:0:12}" "$maintainer" "$(date -R -d "@$SOURCE_DATE_EPOCH")" | gzip -9n >"$doc/changelog.gz"
  install -d "$root/etc/levada"
  install -D -t "$root/DEBIAN" packaging/deb/{postinst,prerm,postrm}
  (cd "$root" && find lib usr -type f | sort | xargs -d '\n' md5sum >DEBIAN/md5sums)
  {
    cat packaging/deb/control
    echo "Version: $deb_version"
    echo "Architecture: $1"
    echo "Maintainer: $maintainer"
    echo "Installed-Size: $(find "$root" -type f -printf '%s\n' | awk '{kib += int($1 / 1024) + 1} END {print kib}')"
  } >"$root/DEBIAN/control"
  chmod -R u=rwX,go=rX "$root"
  find "$root" -exec touch -d "@$SOURCE_DATE_EPOCH" {} +
  dpkg-deb --root-owner-group -Zgzip -z6 --build "$root" "$work/out" >/dev/null
  rm -r "$root"
}

# The completions come from a binary that runs here.
os=$(go env GOHOSTOS) arch=$(go env GOHOSTARCH)
GOOS=$os GOARCH=$arch go build ${TRIM--trimpath} -o "$work/notices" ./packaging/notices
compile "$os" "$arch"
for shell in bash zsh fish powershell; do
  "$work/$os-$arch/levada" completion $shell >"$work/completions/levada.${shell/powershell/ps1}"
done

for platform; do
  os=${platform%/*} arch=${platform#*/}
  echo "levada $VERSION for $platform"
  compile "$os" "$arch"
  GOOS=$os GOARCH=$arch "$work/notices" >"$work/$os-$arch/THIRD-PARTY-NOTICES.txt"
  archive "$os" "$arch"
  [ "$os" != linux ] || deb "$arch"
done

(cd "$work/out" && sha256sum levada_* >SHA256SUMS)
mkdir -p "$out"
rm -f "$out"/levada_*.{tar.gz,zip,deb}
mv "$work"/out/* "$out"
