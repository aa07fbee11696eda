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

if(CREDENCE_LLVM)
  find_package(LLVM CONFIG QUIET HINTS /usr/lib/llvm-19)
  if(NOT LLVM_FOUND OR LLVM_VERSION_MAJOR LESS 15)
    unset(LLVM_DIR CACHE) # so that a newer one is found, once it is installed
    message(FATAL_ERROR "credence needs LLVM 15 or later for native code (Debian: llvm-19-dev). "
                        "Set LLVM_DIR, or pass -DCREDENCE_LLVM=OFF to use the slower interpreter.")
  endif()
endif()
