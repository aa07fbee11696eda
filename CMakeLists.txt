cmake_minimum_required(VERSION 3.25)
project(
  credence
  VERSION 0.1.0
  DESCRIPTION "Probabilistic modelling in C++20, on compiled gradients"
  LANGUAGES C CXX)

option(CREDENCE_LLVM "Compile traced programs to native code" ON)
option(CREDENCE_MPI "Run replicas across processes, if MPI is found" ON)
option(CREDENCE_NETCDF "Write files for ArviZ, if libnetcdf is found" ON)
option(CREDENCE_PJRT "Run on accelerators, if PJRT's header is found" ON)
option(CREDENCE_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(CREDENCE_EXAMPLES "Build the examples" ${PROJECT_IS_TOP_LEVEL})
option(CREDENCE_BENCHMARKS "Build the benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(CREDENCE_INSTALL "Add the rules to install and package" ${PROJECT_IS_TOP_LEVEL})
option(CREDENCE_WERROR "Treat compiler warnings as errors" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_EXTENSIONS OFF)

try_compile(
  can_read_headers
  SOURCE_FROM_CONTENT check.cpp
  "#include \"${PROJECT_SOURCE_DIR}/autodiff/compiler_check.hpp\"\nint main() {}\n" NO_CACHE
  CXX_STANDARD 20)
if(NOT can_read_headers)
  message(FATAL_ERROR " ${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION} is too old for "
                      "credence. Set CXX to GCC 12 or Clang 19, and configure with --fresh.")
endif()

# Structs are filled by name, so leaving out an initialiser is normal.
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wno-missing-field-initializers)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  add_compile_options(-Wno-maybe-uninitialized) # it misjudges copies of std::optional<Tensor>
endif()
if(CREDENCE_WERROR)
  add_compile_options(-Werror)
endif()

include(cmake/dependencies.cmake)
include(cmake/library.cmake)
if(CREDENCE_INSTALL)
  include(cmake/install.cmake)
endif()

if(CREDENCE_TESTS)
  enable_testing()
endif()
if(CREDENCE_EXAMPLES)
  add_subdirectory(examples)
endif()
if(CREDENCE_BENCHMARKS OR CREDENCE_TESTS)
  add_subdirectory(bench/models)
endif()
if(CREDENCE_BENCHMARKS)
  add_subdirectory(bench)
endif()
if(CREDENCE_TESTS)
  add_subdirectory(tests)
endif()
