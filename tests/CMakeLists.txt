find_package(GTest REQUIRED)
find_library(RAPIDCHECK_LIBRARY rapidcheck REQUIRED)

backstop_component(test_support tests/support PUBLIC downstream)
backstop_component(simulation tests/simulation/world PUBLIC test_support)

backstop_sources(unit_sources tests/unit)
add_executable(unit_tests ${unit_sources})
target_link_libraries(unit_tests PRIVATE simulation server GTest::gmock_main ${RAPIDCHECK_LIBRARY})
target_compile_definitions(unit_tests PRIVATE BACKSTOP_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_precompile_headers(unit_tests PRIVATE <gmock/gmock.h> <fmt/format.h>)
add_test(NAME unit_tests COMMAND unit_tests)

add_executable(simulation_tests simulation/simulation_test.cpp)
target_link_libraries(simulation_tests PRIVATE simulation GTest::gmock_main)
add_test(NAME simulation_tests COMMAND simulation_tests)

foreach(program simulate_faults simulate_fleet simulate_vendors)
  add_executable(${program} simulation/${program}.cpp)
  target_link_libraries(${program} PRIVATE simulation)
endforeach()

# Without libFuzzer the targets are still there for clang-tidy, so that they cannot rot.
backstop_sources(fuzz_sources tests/fuzz)
foreach(source ${fuzz_sources})
  cmake_path(GET source STEM name)
  if(BACKSTOP_FUZZ)
    add_executable(fuzz_${name} ${source})
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  else()
    add_library(fuzz_${name} OBJECT ${source})
  endif()
  target_link_libraries(fuzz_${name} PRIVATE test_support http)
endforeach()
