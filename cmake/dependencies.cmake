# What the library itself needs. None of it reaches a user's build.
find_package(Boost 1.74 REQUIRED)
find_package(Eigen3 3.4 REQUIRED NO_MODULE)
find_package(fmt 9 REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(TBB 2021 REQUIRED)
find_package(Threads REQUIRED)

set(BLA_VENDOR OpenBLAS)
find_package(BLAS REQUIRED)
find_path(CREDENCE_CBLAS_INCLUDE_DIR cblas.h PATH_SUFFIXES openblas REQUIRED)
find_path(CREDENCE_PROTOZERO_INCLUDE_DIR protozero/pbf_writer.hpp REQUIRED)
find_path(CREDENCE_RANDOM123_INCLUDE_DIR Random123/philox.h REQUIRED)
# SUNDIALS's own package file describes all its solvers, and CVODES needs none of the others.
find_path(CREDENCE_CVODES_INCLUDE_DIR cvodes/cvodes.h REQUIRED)
find_library(CREDENCE_CVODES_LIBRARY sundials_cvodes REQUIRED)

if(CREDENCE_MPI)
  find_package(MPI COMPONENTS C)
endif()

if(CREDENCE_NETCDF)
  find_package(netCDF CONFIG QUIET)
  if(NOT netCDF_FOUND)
    message(STATUS "netCDF is not found (Debian: libnetcdf-dev), so write_netcdf will throw")
  endif()
endif()

# Plugins are loaded at run time, so XLA's one header is all that is needed. `./dev accelerator`
# puts it in CREDENCE_PJRT_DIR.
set(CREDENCE_PJRT_DIR ${PROJECT_SOURCE_DIR}/build/pjrt CACHE PATH "Where to look for PJRT's header")
if(CREDENCE_PJRT)
  find_path(CREDENCE_PJRT_INCLUDE_DIR xla/pjrt/c/pjrt_c_api.h HINTS ${CREDENCE_PJRT_DIR}/include
            PATH_SUFFIXES tensorflow/third_party/xla)
  # GCC otherwise refuses it, for naming each member of its table as that member's type.
  set(CREDENCE_PJRT_OPTIONS -idirafter ${CREDENCE_PJRT_INCLUDE_DIR} -fpermissive)
  if(NOT CREDENCE_PJRT_INCLUDE_DIR)
    message(STATUS "pjrt_c_api.h is not found (./dev accelerator), so load_accelerator will throw")
  endif()
endif()

if(CREDENCE_LLVM)
  find_package(LLVM CONFIG QUIET HINTS /usr/lib/llvm-19)
  if(NOT LLVM_FOUND OR LLVM_VERSION_MAJOR LESS 15)
    unset(LLVM_DIR CACHE) # so that a newer one is found, once it is installed
    message(FATAL_ERROR "credence needs LLVM 15 or later for native code (Debian: llvm-19-dev). "
                        "Set LLVM_DIR, or pass -DCREDENCE_LLVM=OFF to use the slower interpreter.")
  endif()
endif()
