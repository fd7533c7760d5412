# Without the fuzz preset these are only compiled, so that they are linted and cannot rot.
add_custom_target(fuzzers)
foreach(name ddl deletion_vector manifest manifest_list metadata text)
  if(REBLE_FUZZ)
    add_executable(fuzz_${name} ${name}.cpp)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  else()
    add_library(fuzz_${name} OBJECT ${name}.cpp)
  endif()
  target_link_libraries(fuzz_${name} PRIVATE reble_iceberg)
  target_precompile_headers(fuzz_${name} REUSE_FROM reble_base)
  add_dependencies(fuzzers fuzz_${name})
endforeach()

if(REBLE_FUZZ)
  # These need nothing else of their layers, which would take minutes to instrument.
  target_sources(fuzz_text PRIVATE ${PROJECT_SOURCE_DIR}/src/project/sql_files/header.cpp 
    ${PROJECT_SOURCE_DIR}/src/project/sql_files/memory_entries.cpp
    ${PROJECT_SOURCE_DIR}/src/project/intervals.cpp ${PROJECT_SOURCE_DIR}/src/project/model.cpp
    ${PROJECT_SOURCE_DIR}/src/engine/duckdb/tokens.cpp)
  file(GLOB ddl_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/migrations/ddl/*.cpp)
  target_sources(fuzz_ddl PRIVATE ${ddl_sources})
endif()
