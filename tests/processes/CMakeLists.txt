# Tests that take several processes, or kill one.
add_executable(train_worker train_worker.cpp)
target_link_libraries(train_worker PRIVATE credence)
target_compile_options(train_worker PRIVATE -O0)
foreach(scenario killed mpi_agrees mpi_killed mpi_failures)
  add_test(NAME processes.${scenario}
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/scenarios.sh ${scenario} $<TARGET_FILE:train_worker>
                   "${MPIEXEC_EXECUTABLE}")
  set_tests_properties(processes.${scenario} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 300)
endforeach()
