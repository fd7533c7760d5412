cmake_minimum_required(VERSION 3.29)
project(reble VERSION 1.0.0 LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/bin)

add_compile_options(-Wall -Wextra -Wshadow -Werror -Wno-missing-field-initializers)
# GCC reports this one inside the standard library's append_range, wrongly.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-free-nonheap-object>)
# Everything may end up in libreble, and code that shares a precompiled header must agree on this.
add_compile_options(-fPIC)
add_link_options(-Wl,--as-needed)

find_package(CLI11 REQUIRED)
find_package(indicators REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(Threads REQUIRED)
foreach(library aws-cpp-sdk-core aws-crt-cpp azure-core azure-identity azure-storage-blobs
    azure-storage-common cpr crypto curl duckdb git2 orc pq pugixml roaring simdutf snappy sqlite3 yaml-cpp z zstd)
  find_library(LIB_${library} ${library} REQUIRED)
endforeach()

# cpp-httplib is one header, and all that include it must agree on its settings. Its defaults would
# raise SIGPIPE, drop a burst of connections, wake idle ones every 10 ms, and read 16 KiB at a time.
add_library(httplib INTERFACE)
target_compile_definitions(httplib INTERFACE CPPHTTPLIB_SEND_FLAGS=MSG_NOSIGNAL
  CPPHTTPLIB_LISTEN_BACKLOG=SOMAXCONN CPPHTTPLIB_KEEPALIVE_TIMEOUT_CHECK_INTERVAL_USECOND=900000
  CPPHTTPLIB_RECV_BUFSIZ=262144UL)

add_subdirectory(src)
# build/python is kept for the importable packages.
add_subdirectory(python extension)
add_subdirectory(tests/unit)
add_subdirectory(tests/faults)
add_subdirectory(tests/fuzz)
