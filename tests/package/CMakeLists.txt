# Installs the library, and builds programs against the installed copy as a user would.
set(prefix ${CMAKE_CURRENT_BINARY_DIR}/prefix)
add_test(NAME package.install COMMAND ${CMAKE_COMMAND} --install ${PROJECT_BINARY_DIR} --prefix
                                      ${prefix})
set_tests_properties(package.install PROPERTIES FIXTURES_SETUP installed)

add_test(
  NAME package.find_package
  COMMAND
    ${CMAKE_CTEST_COMMAND} --build-and-test ${CMAKE_CURRENT_SOURCE_DIR}/consumer
    ${CMAKE_CURRENT_BINARY_DIR}/consumer --build-generator ${CMAKE_GENERATOR} --build-options
    -DCMAKE_PREFIX_PATH=${prefix} -DCMAKE_CXX_FLAGS=${CMAKE_CXX_FLAGS} --test-command consumer)
set_tests_properties(package.find_package PROPERTIES FIXTURES_REQUIRED installed)

foreach(scenario clang eigen deb oldest_cpu)
  add_test(NAME package.${scenario}
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run_consumer.sh ${scenario} ${PROJECT_BINARY_DIR}
                   ${prefix} ${CMAKE_CXX_COMPILER} "${CMAKE_CXX_FLAGS}")
  set_tests_properties(package.${scenario} PROPERTIES FIXTURES_REQUIRED installed SKIP_RETURN_CODE 77)
endforeach()

if(CREDENCE_PJRT AND CREDENCE_PJRT_INCLUDE_DIR)
  set(plugin ${CREDENCE_PJRT_DIR}/pjrt_cpu.so)
endif()
foreach(program core bayes distributions graph workflow flow estimator stats hypothesis regression
    structured experiments accelerator)
  add_test(NAME package.api_${program}
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run_api_program.sh ${program} ${CREDENCE_SHARED_DIR}
                   ${prefix} ${CMAKE_CXX_COMPILER} "${CMAKE_CXX_FLAGS}" ${plugin})
  set_tests_properties(package.api_${program} PROPERTIES FIXTURES_REQUIRED installed
                                                         SKIP_RETURN_CODE 77)
endforeach()
if(NOT (CREDENCE_NETCDF AND netCDF_FOUND))
  set_tests_properties(package.api_regression PROPERTIES DISABLED TRUE) # it calls write_netcdf
endif()
