# shellcheck shell=bash
# What the scripts in this folder share. Sourced, not run.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd -P)
amqplib_dir=$root/tests/conformance/clients/amqplib

# Debian's python3-* packages belong to this interpreter, whichever comes first on PATH.
python=${PYTHON:-/usr/bin/python3}

# With relative paths and no working directory in its keys, ccache serves every clone.
export CCACHE_BASEDIR=$root CCACHE_NOHASHDIR=1

say() {
  echo "${0##*/}: $*" >&2
}

# Installs those of the given Debian packages that are missing.
install_packages() {
  if ! command -v apt-get >/dev/null || ! command -v dpkg-query >/dev/null; then
    say "this is not Debian; make sure that you have the equivalents of: $*"
    return
  fi

  local package missing=() as_root=()
  for package in "$@"; do
    if [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null) != installed* ]]; then
      missing+=("$package")
    fi
  done
  ((${#missing[@]})) || return 0

  if ((EUID != 0)); then
    if ! command -v sudo >/dev/null; then
      say "packages are missing and there is no sudo; as root, run: apt-get install ${missing[*]}"
      return 1
    fi
    as_root=(sudo)
  fi
  say "installing ${missing[*]}"
  # One broken third-party source fails the update, and need not stop the installation.
  "${as_root[@]}" apt-get update -qq || say "apt-get update failed; trying the lists at hand"
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends -o DPkg::Lock::Timeout=300 "${missing[@]}"
}

# install_npm_packages DIRECTORY
# Installs what the lock file there names, and Node.js if there is none.
install_npm_packages() {
  # Debian's packages would displace a Node.js that came from elsewhere.
  command -v node >/dev/null || install_packages nodejs || return
  command -v npm >/dev/null || install_packages npm ca-certificates || return
  # npm writes the hidden lock file last, so it dates a whole installation.
  if [[ ! $1/node_modules/.package-lock.json -nt $1/package-lock.json ]]; then
    (cd "$1" && npm ci --ignore-scripts --no-audit --no-fund)
  fi
}

install_build_packages() {
  install_packages g++ cmake ninja-build ccache pkg-config libasio-dev libboost-dev libfmt-dev \
    librocksdb-dev nlohmann-json3-dev libcli11-dev libssl-dev libspdlog-dev libcpp-httplib-dev \
    libjemalloc-dev libpcre2-dev libxxhash-dev libjs-chart.js "$@"
}

# Catch2's headers are in catch2 on Debian 12, and in libcatch2-dev from Debian 13 on.
catch2_package() {
  if grep -qs '^12\.' /etc/debian_version; then echo catch2; else echo libcatch2-dev; fi
}

# unpack_program PACKAGE PATTERN
# Puts one file of a Debian package into build/tools. Installing the package would start a service.
unpack_program() (
  tools=$root/build/tools
  [[ ! -x $tools/${2##*/} ]] || return 0
  if ! command -v apt-get >/dev/null; then
    say "this is not Debian; make sure that ${2##*/} is on PATH"
    return 0
  fi

  say "unpacking ${2##*/} from $1"
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
  cd "$scratch" || return
  # Lists of our own need no root, and serve where the system's are missing or stale.
  if ! apt-get download -qq "$1"; then
    mkdir -p lists/partial
    lists=(-o "Dir::State::Lists=$scratch/lists" -o "Dir::Cache=$scratch")
    apt-get update -qq "${lists[@]}" || say "apt-get update failed; trying the lists at hand"
    apt-get download -qq "${lists[@]}" "$1"
  fi
  dpkg-deb --fsys-tarfile "$1"_*.deb | tar -x --wildcards --to-stdout "$2" >program
  install -D -m 755 program "$tools/${2##*/}"
)

unpack_operator_tools() {
  unpack_program rabbitmq-server '*/www/cli/rabbitmqadmin'
  unpack_program prometheus ./usr/bin/prometheus
  unpack_program etcd-server ./usr/bin/etcd
  # promtool has a package of its own from Debian 13 on.
  if grep -qs '^12\.' /etc/debian_version; then
    unpack_program prometheus ./usr/bin/promtool
  else
    unpack_program promtool ./usr/bin/promtool
  fi
}

install_test_packages() {
  local packages=("$(catch2_package)" libbenchmark-dev python3-pytest python3-pytest-timeout
    python3-pytest-xdist python3-pika python3-aio-pika python3-celery amqp-tools
    python3-cryptography python3-yaml python3-jsonschema)
  packages+=(chromium chromium-driver python3-selenium)
  packages+=(libfaketime dpkg-dev file groff-base iproute2 nftables)
  install_build_packages "${packages[@]}"
  unpack_operator_tools

  # Debian has no amqplib.
  install_npm_packages "$amqplib_dir"
}

# configure DIRECTORY [cmake options]
configure() {
  cmake -S "$root" -B "$root/$1" -G Ninja -DCMAKE_BUILD_TYPE=Release --log-level=NOTICE "${@:2}"
}

# build DIRECTORY TARGET
build() {
  cmake --build "$root/$1" --target "$2" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}"
}

# run_tests DIRECTORY [pytest options]
run_tests() {
  cd "$root" || return
  "$1/tests/unit/unit_tests"
  # The tests mostly wait, so more workers than cores still pay.
  # loadgroup keeps the tests that share a browser on one worker.
  "$python" -m pytest --numprocesses 4 --dist loadgroup --leveret="$1/leveret" "${@:2}"
}
