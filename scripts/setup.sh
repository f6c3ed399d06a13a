# shellcheck shell=bash
# Sourced by the other scripts, from the project's root.

build_packages=(g++ cmake ninja-build ccache libboost-dev nlohmann-json3-dev libcli11-dev
    libpcap-dev libeigen3-dev libboost-iostreams-dev libprotozero-dev)
xdp_packages=(pkg-config libbpf-dev) # Without these, the command has no `innet xdp`.
grpc_packages=(pkg-config libgrpc++-dev) # Without these, it has no `innet deploy`.
# Catch2 2 and 3 are packaged under different names, and `catch2` brings either.
test_packages=(catch2 iproute2 libthrust-dev git pkg-config dpkg-dev file clang libbpf-dev
    strace tcpreplay openssl nftables iptables ipset openvswitch-common "${grpc_packages[@]}")
peer_packages=(libdpdk-dev pkg-config xz-utils)
python_packages=(python3 python3-dev python3-venv libgomp1)

# Installs those of the Debian or Ubuntu packages that are missing.
install_packages() {
  command -v dpkg-query >/dev/null || return 0 # Elsewhere, CMake names what it lacks.
  local missing=() package sudo=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f='${Status}' "$package" 2>/dev/null) == *"ok installed" ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || sudo=(sudo)
  echo "Installing ${missing[*]}"
  "${sudo[@]}" apt-get update -qq
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq -y --no-install-recommends "${missing[@]}" >/dev/null
}

# Makes the virtual environment $1 hold the requirements in the file $2.
install_python_packages() {
  cmp -s "$2" "$1/installed-$(basename "$2")" && return 0
  install_packages "${python_packages[@]}"
  echo "Installing $2 into $1"
  [[ -x $1/bin/pip ]] || python3 -m venv "$1"
  "$1/bin/pip" install --quiet --disable-pip-version-check -r "$2"
  cp "$2" "$1/installed-$(basename "$2")"
}

# Configures the build directory $1 with the CMake options that follow.
configure() {
  install_packages "${build_packages[@]}"
  local fresh=()
  if [[ ! -f $1/CMakeCache.txt ]]; then
    command -v ninja >/dev/null && fresh+=(-G Ninja)
    command -v ccache >/dev/null && fresh+=(-DCMAKE_CXX_COMPILER_LAUNCHER=ccache)
  fi
  cmake -B "$1" "${fresh[@]}" "${@:2}" --log-level=WARNING >/dev/null
}

# Prints the path $1 or, if that is an .xz file, that of its content in the directory $2.
unpacked() {
  [[ $1 == *.xz ]] || { echo "$1"; return; }
  xz -dc "$1" >"$2/$(basename "$1" .xz)" && echo "$2/$(basename "$1" .xz)"
}

export CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(getconf _NPROCESSORS_ONLN)}
