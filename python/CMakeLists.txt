set(packages ${CMAKE_BINARY_DIR}/python)
find_path(PYTHON_HEADERS Python.h PATH_SUFFIXES python3.12 REQUIRED)
find_path(NANOBIND src/nb_combined.cpp
  PATHS ${CMAKE_PREFIX_PATH}/lib/python3.12/site-packages/nanobind NO_DEFAULT_PATH REQUIRED)

# nanobind's own CMake support knows one Python per build, and the wheel needs three.
function(add_extension tag headers)
  add_library(nanobind_${tag} OBJECT EXCLUDE_FROM_ALL ${NANOBIND}/src/nb_combined.cpp)
  target_include_directories(nanobind_${tag} SYSTEM PUBLIC
    ${headers} ${NANOBIND}/include ${NANOBIND}/ext/robin_map/include)
  target_compile_definitions(nanobind_${tag} PUBLIC NDEBUG NB_DOMAIN=reble ${ARGN})
  target_compile_options(nanobind_${tag} PRIVATE -w -fno-strict-aliasing -Os)
  # Not our code, so not for clang-tidy.
  set_target_properties(nanobind_${tag} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

  add_library(native_${tag} MODULE EXCLUDE_FROM_ALL native.cpp)
  target_link_libraries(native_${tag} PRIVATE nanobind_${tag} libreble)
  set_target_properties(native_${tag} PROPERTIES PREFIX "" OUTPUT_NAME _native SUFFIX .${tag}.so)
endfunction()

add_extension(abi3 ${PYTHON_HEADERS} Py_LIMITED_API=0x030C0000)

set(tools ${PROJECT_SOURCE_DIR}/tools)
set(module ${packages}/reble/_native.abi3.so)
execute_process(
  COMMAND ${CMAKE_PREFIX_PATH}/bin/python ${tools}/toolchain.py ${tools}/requirements-wheel.txt
  OUTPUT_VARIABLE environment OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
add_custom_command(OUTPUT ${module} DEPENDS native_abi3 libreble
  COMMAND ${environment}/bin/python ${tools}/link_extension.py
    ${CMAKE_BINARY_DIR} $<TARGET_FILE:native_abi3>)

# nanobind's stable ABI starts at 3.12, so each older Python gets a module of its own.
set(REBLE_OLDER_PYTHONS "" CACHE STRING "Header folders, named python3.N, for the wheel")
add_custom_target(older_extensions)
foreach(headers ${REBLE_OLDER_PYTHONS})
  string(REGEX REPLACE ".*python3\\.([0-9]+)$" "cpython-3\\1-x86_64-linux-gnu" tag ${headers})
  add_extension(${tag} ${headers})
  add_dependencies(older_extensions native_${tag})
endforeach()

set(patterns reble/*.py reble/*.pyi reble/py.typed
  iceberg_ops/*.py iceberg_ops/*.pyi iceberg_ops/py.typed reble/_engines/tested/*.txt
  reble/_dbt/include/*.sql reble/_dbt/include/*.yml)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${patterns})
list(TRANSFORM sources PREPEND ${packages}/ OUTPUT_VARIABLE copies)
foreach(source copy IN ZIP_LISTS sources copies)
  add_custom_command(OUTPUT ${copy} DEPENDS ${source}
    COMMAND ${CMAKE_COMMAND} -E copy ${CMAKE_CURRENT_SOURCE_DIR}/${source} ${copy})
endforeach()

# A module whose source is gone must stop being importable.
list(TRANSFORM patterns PREPEND ${packages}/)
file(GLOB_RECURSE present ${patterns})
foreach(file ${present})
  if(NOT file IN_LIST copies)
    file(REMOVE ${file})
  endif()
endforeach()

add_custom_target(python_packages DEPENDS ${module} ${copies})
add_dependencies(programs python_packages)
