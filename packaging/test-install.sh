#!/usr/bin/env bash
# Installs Levada from its .deb and by go install, and runs the demo with each. Run it by make test-install.
# It installs the package on this machine and purges it, so it needs root or sudo. The user "levada" stays.
set -euo pipefail
cd "$(dirname "$0")/.."
export CGO_ENABLED=0
module=$(go list -m) version=v0.0.0-install.test cache=$(go env GOMODCACHE)
sudo=$([ "$(id -u)" = 0 ] || echo sudo)

fail() { echo "test-install: $*" >&2; exit 1; }

case $(dpkg-query --show --showformat='${Version}' levada 2>/dev/null) in
'' | *install.test) ;;
*) fail 'the package levada is installed here, and the test would purge it; use another machine' ;;
esac

# The test shares Go's module cache, without which everything would be compiled again, and takes its own version out of it.
forget_module() {
  [ ! -d "$cache/$module@$version" ] || chmod -R u+w "$cache/$module@$version"
  rm -rf "${cache:?}/$module@$version" "$cache/cache/download/$module"
  for info in $(grep -ls "https://$module\$" "$cache"/cache/vcs/*.info); do
    rm -rf "${info%.info}" "${info%.info}".{info,lock}
  done
}

work=$(mktemp -d)
trap 'forget_module; rm -rf "$work"; ! dpkg -s levada >/dev/null 2>&1 || $sudo dpkg --purge levada' EXIT

# try BINARY: as someone who has nothing else.
try() {
  local home
  home=$(mktemp -d -p "$work")
  [ "$("$1" version | head -1)" = "levada $version" ] || fail "$1 is not $version: $("$1" version)"
  # A setting in go.mod alone does not reach go install.
  [[ $(go version -m "$1") == *x509negativeserial=1* ]] || fail "$1 would refuse SQL Server's own certificate"
  (cd "$home" && env -i HOME="$home" TMPDIR="$home" "$1" demo --rows 20000) >"$work/log" 2>&1 ||
    { cat "$work/log"; fail "the demo failed with $1"; }
}

# -trimpath would compile everything again.
TRIM= VERSION=$version packaging/dist.sh "$work/dist" "linux/$(go env GOHOSTARCH)"
(cd "$work/dist" && sha256sum --check --quiet SHA256SUMS)
$sudo dpkg --install "$work"/dist/*.deb
try /usr/bin/levada
[ -z "$(find /etc/systemd -name 'levada*' -type l)" ] || fail 'the package has enabled a unit'
if command -v systemd-analyze >/dev/null; then
  # It only warns of a setting that it does not know.
  warnings=$(systemd-analyze verify levada@orders.service levada-worker.service 2>&1) || fail "$warnings"
  [[ $warnings != *levada* ]] || fail "$warnings"
fi
$sudo dpkg --purge levada
[ ! -e /usr/bin/levada ] || fail 'the purge has left the binary'
echo "ok: the .deb, after $SECONDS s"

# A repository of the files as they are now stands in for the public one.
export GIT_CONFIG_GLOBAL=$work/gitconfig GIT_CONFIG_NOSYSTEM=1
git config --global "url.file://$work/origin.insteadOf" "https://$module"
git config --global protocol.allow never
git config --global protocol.file.allow always
git config --global safe.directory "$PWD"
git config --global user.name test
git config --global user.email test@example.com
git init --quiet --initial-branch=main "$work/origin"
git ls-files -z --cached --others --exclude-standard | tar --null --ignore-failed-read -T - -c | tar -C "$work/origin" -x --no-same-owner
cd "$work/origin"
git add --all --force && git commit --quiet --message Test && git tag $version
cd "$work"
forget_module
# The dependencies were checked against go.sum by the build above.
GOPRIVATE=${module%/*} GOSUMDB=off GOBIN=$work/bin go install -ldflags=-s "$module/cmd/levada@$version"
try "$work/bin/levada"
size=$(stat --format=%s "$cache/cache/download/$module/@v/$version.zip")
[ "$size" -lt $((8 << 20)) ] || fail "the module has grown to $size bytes; look for a large file that is committed"
echo "ok: go install, of a module of $((size >> 10)) KiB, after $SECONDS s"
