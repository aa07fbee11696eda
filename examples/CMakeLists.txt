file(GLOB sources CONFIGURE_DEPENDS *.cpp)
find_package(Catch2 QUIET)
if(NOT Catch2_FOUND)
  list(FILTER sources EXCLUDE REGEX "_tests\\.cpp$")
endif()
foreach(source IN LISTS sources)
  get_filename_component(name ${source} NAME_WE)
  add_executable(example_${name} ${source})
  set_target_properties(example_${name} PROPERTIES OUTPUT_NAME ${name})
  target_link_libraries(example_${name} PRIVATE credence::credence)
  target_compile_definitions(example_${name} PRIVATE EXAMPLE_DATA="${CMAKE_CURRENT_SOURCE_DIR}/data")
  if(name MATCHES "_tests$")
    target_link_libraries(
      example_${name}
      PRIVATE $<IF:$<VERSION_LESS:${Catch2_VERSION},3>,Catch2::Catch2,Catch2::Catch2WithMain>)
    target_compile_options(example_${name} PRIVATE -O0) # Catch2 is slow to optimise
  endif()
  if(CREDENCE_TESTS)
    add_test(NAME example.${name} COMMAND example_${name})
  endif()
endforeach()
if(CREDENCE_TESTS AND NOT CREDENCE_LLVM)
  # Each takes the interpreter more than four minutes to sample.
  set_tests_properties(example.bayesian_network example.pharmacokinetics example.seasonal_forecast
                       example.stochastic_volatility PROPERTIES DISABLED TRUE)
endif()
