find_package(GTest CONFIG REQUIRED)
find_package(rapidcheck CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(unit_tests ${sources})
target_link_libraries(unit_tests PRIVATE reble_mcp reble_serve GTest::gmock GTest::gtest_main rapidcheck)
# The tests' own code takes far longer to optimise than to run.
target_compile_options(unit_tests PRIVATE -O0)
target_precompile_headers(unit_tests PRIVATE <gmock/gmock.h> <gtest/gtest.h> <nlohmann/json.hpp>
  <algorithm> <chrono> <filesystem> <format> <mutex> <ranges> <set> <variant>)
set_target_properties(unit_tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 7)
# Linked first, so that the library's copies of templates win over the tests' unoptimised ones.
target_link_options(unit_tests PRIVATE "SHELL:-Wl,--whole-archive $<TARGET_FILE:reble_base> \
  $<TARGET_FILE:reble_iceberg> $<TARGET_FILE:reble_publish> -Wl,--no-whole-archive")
