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

if(CREDENCE_PJRT AND CREDENCE_PJRT_INCLUDE_DIR)
  add_library(other_plugin MODULE other_plugin.cpp)
  target_compile_options(other_plugin PRIVATE ${CREDENCE_PJRT_OPTIONS})
  target_link_libraries(other_plugin PRIVATE ${CMAKE_DL_LIBS})
  add_executable(accelerator_worker accelerator_worker.cpp)
  target_link_libraries(accelerator_worker PRIVATE credence)
  target_compile_options(accelerator_worker PRIVATE -O0)
  foreach(scenario killed memory versions)
    add_test(NAME accelerator.${scenario}
             COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/accelerator.sh ${scenario}
                     $<TARGET_FILE:accelerator_worker> ${CREDENCE_PJRT_DIR}/pjrt_cpu.so
                     $<TARGET_FILE:other_plugin>)
    set_tests_properties(accelerator.${scenario} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 300)
  endforeach()
endif()

# Tests that put a process in some unusual state first.
add_executable(host host.cpp)
target_link_libraries(host PRIVATE credence Threads::Threads ${CMAKE_DL_LIBS})
target_compile_options(host PRIVATE -O0)
set_target_properties(host PROPERTIES ENABLE_EXPORTS ON)
foreach(scenario traps rounding exit thread_exit no_executable_memory other_blas memory_cap growth)
  add_test(NAME host.${scenario} COMMAND host ${scenario})
  set_tests_properties(host.${scenario} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 300)
endforeach()
find_file(CREDENCE_OPENMP_BLAS openblas-openmp/libopenblas.so.0
          PATHS /usr/lib/${CMAKE_LIBRARY_ARCHITECTURE})
if(CREDENCE_OPENMP_BLAS AND NOT CMAKE_CXX_FLAGS MATCHES -fsanitize)
  add_test(NAME host.openmp_blas COMMAND host other_blas)
  set_tests_properties(host.openmp_blas PROPERTIES ENVIRONMENT LD_PRELOAD=${CREDENCE_OPENMP_BLAS})
endif()
if(MPI_C_FOUND)
  add_executable(mpi_host mpi_host.cpp)
  target_link_libraries(mpi_host PRIVATE credence ${MPI_C_LIBRARIES})
  target_include_directories(mpi_host SYSTEM PRIVATE ${MPI_C_INCLUDE_DIRS})
  target_compile_definitions(mpi_host PRIVATE OMPI_SKIP_MPICXX)
  add_test(NAME host.mpi COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/scenarios.sh hosted
                                 $<TARGET_FILE:mpi_host> "${MPIEXEC_EXECUTABLE}")
  set_tests_properties(host.mpi PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 300)
endif()
