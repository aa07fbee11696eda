# Optional: each test is skipped unless Python has the package.
add_executable(write_files write_files.cpp)
target_link_libraries(write_files PRIVATE credence)
foreach(package arviz numpy safetensors tensorboard)
  add_test(NAME peers.${package}
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run_python.sh
                   ${CMAKE_CURRENT_SOURCE_DIR}/read_files.py ${package} $<TARGET_FILE:write_files>)
  set_tests_properties(peers.${package} PROPERTIES SKIP_RETURN_CODE 77)
endforeach()
add_test(NAME peers.scipy COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run_python.sh
                                  ${CMAKE_CURRENT_SOURCE_DIR}/scipy_table.py $<TARGET_FILE:credence_tests>)
set_tests_properties(peers.scipy PROPERTIES SKIP_RETURN_CODE 77)
