# The pinned toolchain and libraries. tools/toolchain.py installs them into the user's cache folder.
name: reble-cpp
channels:
  - conda-forge
dependencies:
  # Build and lint
  - gxx_linux-64=15.3
  - sysroot_linux-64=2.28
  - cmake=4.4
  - ninja=1.13
  - ccache=4.14
  - mold=2.40
  - patchelf=0.19
  - clang=22.1
  - clang-tools=22.1
  - compiler-rt=22.1
  - python=3.12
  - pip
  # Catalogs, stores and formats. DuckDB is pinned in tools/toolchain.py.
  - libpq=18
  - cpr=1.14
  - cpp-httplib=0.43
  - pugixml=1.15
  - simdutf=8.2
  - aws-sdk-cpp=1.11.833
  - azure-storage-blobs-cpp=12.18
  - azure-identity-cpp=1.13
  - orc=2.3
  - libsqlite=3.54
  - nlohmann_json=3.12
  - yaml-cpp=0.8
  - croaring=4.7
  - zlib=1.3
  - zstd=1.5
  - snappy=1.2
  - openssl=3.6
  # Front ends
  - cli11=2.7
  - indicators=2.3
  - libgit2=1.9
  - nanobind=2.12
  # Tests
  - gtest=1.17
  - gmock=1.17
  - rapidcheck=2023.4.13
