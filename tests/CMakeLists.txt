find_package(Catch2 2.13 QUIET)
if(NOT Catch2_FOUND)
  find_package(Catch2 3 REQUIRED)
endif()
find_package(xtensor REQUIRED)
include(Catch)

set(CREDENCE_SHARED_DIR ${PROJECT_SOURCE_DIR}/../shared
    CACHE PATH "Third-party data, posteriors and API programs; tests skip without them")

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/tests/(must_not_compile|package|peers|processes)/")
add_executable(credence_tests ${sources})
# Each folder's tests are compiled together, so that Catch2's header is read once.
foreach(source IN LISTS sources)
  if(source MATCHES "([a-z]+)/[a-z_]+_test\\.cpp$")
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${CMAKE_MATCH_1})
  endif()
endforeach()
set_target_properties(credence_tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
# The work is done in the library, and Catch2's macros are slow to optimise.
target_compile_options(credence_tests PRIVATE -O0)
target_link_libraries(
  credence_tests PRIVATE posterior_models Catch2::Catch2 Boost::headers Eigen3::Eigen fmt::fmt
                         nlohmann_json::nlohmann_json xtensor Threads::Threads)
target_include_directories(credence_tests SYSTEM PRIVATE ${CREDENCE_PROTOZERO_INCLUDE_DIR})
set_source_files_properties(support/files.cpp
                            PROPERTIES COMPILE_DEFINITIONS SHARED_DIR="${CREDENCE_SHARED_DIR}")
set_source_files_properties(
  support/accelerator.cpp
  PROPERTIES COMPILE_DEFINITIONS CPU_PLUGIN="${CREDENCE_PJRT_DIR}/pjrt_cpu.so")
catch_discover_tests(credence_tests PROPERTIES SKIP_REGULAR_EXPRESSION "SKIPPED: ")

add_subdirectory(must_not_compile)
if(CREDENCE_INSTALL)
  add_subdirectory(package)
endif()
add_subdirectory(peers)
add_subdirectory(processes)

add_test(NAME lint.layout COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/layout_test.sh
                                  ${PROJECT_SOURCE_DIR}/.ci/layout)
add_test(NAME docs.code_blocks COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/docs/code_blocks.sh
                                       ${CMAKE_CXX_COMPILER} ${PROJECT_SOURCE_DIR}
                                       ${CREDENCE_INCLUDE_DIR})
