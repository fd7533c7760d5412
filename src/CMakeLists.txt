# One library per folder. A layer links only the layers below it.
function(add_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.cpp)
  add_library(reble_${name} STATIC ${sources})
  target_link_libraries(reble_${name} PUBLIC ${ARGN})
  # Compiled as one file, since most of each file's time goes to the same library templates.
  set_target_properties(reble_${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  if(NOT name STREQUAL base)
    target_precompile_headers(reble_${name} REUSE_FROM reble_base)
  endif()
endfunction()

add_layer(base nlohmann_json::nlohmann_json Threads::Threads ${LIB_crypto} ${LIB_simdutf}
  ${LIB_yaml-cpp} ${CMAKE_DL_LIBS})
target_include_directories(reble_base PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_precompile_headers(reble_base PRIVATE <nlohmann/json.hpp> <algorithm> <chrono> <filesystem>
  <format> <mutex> <ranges> <set> <thread> <variant>)
configure_file(base/version.h.in ${CMAKE_BINARY_DIR}/generated/base/version.h)
target_include_directories(reble_base PUBLIC ${CMAKE_BINARY_DIR}/generated)

add_layer(net reble_base ${LIB_cpr} ${LIB_curl} ${LIB_pugixml})
add_layer(storage reble_net)
add_layer(iceberg reble_storage ${LIB_roaring} ${LIB_snappy} ${LIB_z} ${LIB_zstd})
add_layer(bridge reble_base)
add_layer(catalog reble_iceberg reble_bridge ${LIB_sqlite3} ${LIB_pq})
add_layer(engine reble_catalog ${LIB_duckdb})
# These use DuckDB's C++ interface, whose names would clash with ours.
set_source_files_properties(engine/duckdb/boxed_values.cpp engine/duckdb/file_series.cpp
  engine/duckdb/grammar.cpp engine/duckdb/store_file_system.cpp
  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
add_layer(query reble_engine)
add_layer(project reble_query ${LIB_git2})
add_layer(diff reble_engine)
add_layer(publish reble_project reble_diff)
add_layer(ingest reble_publish)
add_layer(migrations reble_publish)
add_layer(maintenance reble_publish)
add_layer(increments reble_publish)
add_layer(build reble_increments reble_ingest)
add_layer(unit_tests reble_build)
add_layer(dbt reble_unit_tests)
add_layer(branching reble_unit_tests reble_migrations)
add_layer(reports reble_base)
add_layer(commands reble_branching reble_dbt reble_ingest reble_maintenance reble_reports)
add_layer(mcp reble_commands)
add_layer(serve reble_commands)
target_link_libraries(reble_serve PRIVATE httplib)
set_source_files_properties(serve/listener.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
add_layer(cli reble_mcp reble_serve)

add_library(libreble SHARED library/reble.cpp library/python_calls.cpp)
set_target_properties(libreble PROPERTIES OUTPUT_NAME reble
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/lib)
target_link_libraries(libreble PRIVATE reble_cli)
target_link_options(libreble PRIVATE -Wl,--exclude-libs,ALL -Wl,--no-undefined)
target_include_directories(libreble PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})

# A library that is loaded from beside libreble, and only when it is needed.
function(add_module name folder)
  add_library(${name} MODULE ${folder}/${folder}.cpp)
  set_target_properties(${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/lib)
  target_include_directories(${name} PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(${name} PRIVATE nlohmann_json::nlohmann_json ${ARGN})
  add_dependencies(libreble ${name})
endfunction()

add_module(reble_aws aws_chain ${LIB_aws-cpp-sdk-core} ${LIB_aws-crt-cpp})
add_module(reble_azure azure_blobs ${LIB_azure-core} ${LIB_azure-identity}
  ${LIB_azure-storage-blobs} ${LIB_azure-storage-common})
add_module(reble_orc orc_reader ${LIB_orc} ${LIB_duckdb})

add_custom_target(programs)
function(add_program name source)
  add_executable(${name} library/${source})
  target_link_libraries(${name} PRIVATE libreble)
  add_dependencies(programs ${name})
endfunction()

add_program(reble reble_main.cpp)
add_program(reble-mcp mcp_main.cpp)
add_program(iceberg-ops iceberg_ops_main.cpp)
