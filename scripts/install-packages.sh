#!/usr/bin/env bash
# Installs the Debian packages that are missing.
#
#   install-packages.sh product      to build the daemon and its clients
#   install-packages.sh build        to build and test them
#   install-packages.sh emulation    to test the AArch64 targets on x86-64
#   install-packages.sh lint         to format and lint the C++
#   install-packages.sh fuzz         to fuzz it, or to run it under sanitizers
#   install-packages.sh package      to pack it
#   install-packages.sh deploy       to try the files of deploy/
set -euo pipefail

product=(
  g++ cmake ninja-build ccache pkg-config
  llvm-22-dev liblld-22-dev libzstd-dev zlib1g-dev
  libgrpc++-dev libprotobuf-dev protobuf-compiler protobuf-compiler-grpc
  libabsl-dev libssl-dev libsqlite3-dev libcli11-dev libspdlog-dev nlohmann-json3-dev
  libdeflate-dev libseccomp-dev libnetcdf-dev libtomlplusplus-dev prometheus-cpp-dev
)

case "${1:-}" in
  product) packages=("${product[@]}") ;;
  build)
    packages=("${product[@]}" gfortran libgmock-dev libgtest-dev libnss-wrapper netcdf-bin openssl)
    ;;
  emulation)
    [ "$(uname -m)" = x86_64 ] || exit 0
    packages=(g++-aarch64-linux-gnu qemu-user)
    ;;
  # clang-tidy cannot read the omp.h of GCC.
  lint) packages=(clang-format-22 clang-tidy-22 libomp-22-dev) ;;
  fuzz) packages=(clang-22 libclang-rt-22-dev libomp-22-dev) ;;
  package) packages=(dpkg-dev file) ;;
  deploy)
    packages=(buildah mmdebstrap iproute2 slurmctld slurmd slurm-client gfortran libopenmpi-dev)
    ;;
  *)
    echo "usage: $0 product|build|emulation|lint|fuzz|package|deploy" >&2
    exit 2
    ;;
esac

if ! command -v dpkg-query >/dev/null; then
  echo "This is not Debian, so nothing is installed. Provide the likes of: ${packages[*]}" >&2
  exit 0
fi

missing=()
for package in "${packages[@]}"; do
  status=$(dpkg-query --show --showformat='${db:Status-Status}\n' "$package" 2>/dev/null || true)
  grep -qx installed <<<"$status" || missing+=("$package")
done
[ ${#missing[@]} -gt 0 ] || exit 0

as_root=()
if [ "$(id -u)" -ne 0 ]; then
  if ! command -v sudo >/dev/null; then
    echo "Packages are missing. As root, run: apt-get install ${missing[*]}" >&2
    echo "If Spack or conda provides them, run make with INSTALL_PACKAGES=no." >&2
    exit 1
  fi
  as_root=(sudo)
fi

echo "Installing ${missing[*]}"
"${as_root[@]}" apt-get update -qq
"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
  apt-get install -y -qq --no-install-recommends "${missing[@]}"
