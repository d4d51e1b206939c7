# A conda environment in which stencild builds without root, for any glibc from 2.28 on.
# `make conda` and `make wheel` create it.
name: stencild
channels:
  - conda-forge
  - nodefaults
dependencies:
  # Tools
  - ccache
  - cmake
  - gcc_linux-64 =14
  - gfortran_linux-64 =14
  - gxx_linux-64 =14
  - make
  - ninja
  - patchelf >=0.19
  - pip
  - pkg-config
  - python =3.12
  - sysroot_linux-64 =2.28
  - wheel
  # LLVM's version is part of every cache key.
  - lld =22.1.2
  - llvmdev =22.1.2
  # Other libraries
  - cli11
  - gmock
  - libdeflate
  - libgrpc
  - libnetcdf
  - libseccomp
  - libsqlite
  - nlohmann_json
  - openssl
  - prometheus-cpp
  - spdlog
  - tomlplusplus
  - zlib
  - zstd
