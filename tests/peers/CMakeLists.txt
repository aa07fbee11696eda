# Optional: each test is skipped unless Python has the package.
add_executable(write_files write_files.cpp)
target_link_libraries(write_files PRIVATE credence)
foreach(package arviz cmdstanpy numpy safetensors tensorboard)
  add_test(NAME peers.${package}
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run_python.sh
                   ${CMAKE_CURRENT_SOURCE_DIR}/read_files.py ${package} $<TARGET_FILE:write_files>)
  set_tests_properties(peers.${package} PROPERTIES SKIP_RETURN_CODE 77)
endforeach()
add_test(NAME peers.scipy COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run_python.sh
                                  ${CMAKE_CURRENT_SOURCE_DIR}/scipy_table.py $<TARGET_FILE:credence_tests>)
set_tests_properties(peers.scipy PROPERTIES SKIP_RETURN_CODE 77)
add_test(NAME peers.mpmath COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run_python.sh
                                   ${CMAKE_CURRENT_SOURCE_DIR}/check_polynomials.py)
set_tests_properties(peers.mpmath PROPERTIES SKIP_RETURN_CODE 77)

add_executable(write_exports write_exports.cpp ../support/lowering_cases.cpp)
target_link_libraries(write_exports PRIVATE posterior_models nlohmann_json::nlohmann_json)
target_compile_options(write_exports PRIVATE -O0)
add_test(NAME peers.jax
         COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run_python.sh ${CMAKE_CURRENT_SOURCE_DIR}/run_exports.py
                 $<TARGET_FILE:write_exports> ${CREDENCE_SHARED_DIR})
set_tests_properties(peers.jax PROPERTIES SKIP_RETURN_CODE 77)

add_executable(write_inference_data write_inference_data.cpp)
target_link_libraries(write_inference_data PRIVATE credence)
target_compile_options(write_inference_data PRIVATE -O0)
add_test(NAME peers.netcdf
         COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run_python.sh
                 ${CMAKE_CURRENT_SOURCE_DIR}/read_inference_data.py $<TARGET_FILE:write_inference_data>)
set_tests_properties(peers.netcdf PROPERTIES SKIP_RETURN_CODE 77)
