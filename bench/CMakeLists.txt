foreach(program equivalents modes posteriors)
  add_executable(${program} ${program}.cpp)
  target_link_libraries(${program} PRIVATE posterior_models fmt::fmt)
endforeach()

foreach(program compile_cycles equations flow_families flows kernels loop_shapes npe rank_tests
    regression scaling series spatial svi training truncation)
  add_executable(${program} ${program}.cpp)
  target_include_directories(${program} PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(${program} PRIVATE credence::credence fmt::fmt)
endforeach()

find_package(benchmark REQUIRED)
add_executable(overhead overhead.cpp)
target_link_libraries(overhead PRIVATE credence::credence benchmark::benchmark_main)
