# Sources include each other as <credence/...>, so the build tree has a link to each folder there.
file(STRINGS cmake/folders.txt folders REGEX "^[a-z]")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS cmake/folders.txt)
set(CREDENCE_INCLUDE_DIR ${PROJECT_BINARY_DIR}/include)
file(MAKE_DIRECTORY ${CREDENCE_INCLUDE_DIR}/credence)
foreach(name IN LISTS folders ITEMS credence.hpp)
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${name} ${CREDENCE_INCLUDE_DIR}/credence/${name} SYMBOLIC)
endforeach()

list(TRANSFORM folders APPEND /*.cpp OUTPUT_VARIABLE patterns)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${patterns})
if(NOT CREDENCE_LLVM)
  list(FILTER sources EXCLUDE REGEX "^compiler/native/")
endif()

add_library(credence SHARED ${sources})
add_library(credence::credence ALIAS credence)
target_include_directories(credence PUBLIC $<BUILD_INTERFACE:${CREDENCE_INCLUDE_DIR}>)
target_compile_features(credence PUBLIC cxx_std_20)
set_target_properties(
  credence
  PROPERTIES VERSION ${PROJECT_VERSION}
             SOVERSION ${PROJECT_VERSION_MAJOR}
             VISIBILITY_INLINES_HIDDEN ON
             LINK_DEPENDS ${PROJECT_SOURCE_DIR}/cmake/exports.map)

# Short files with the same headers compile, and lint, several times faster in groups. A group is
# at most 16 files of one folder, so that an edit costs little. The hot kernels stay apart, since
# the compiler stops inlining in a large unit.
set(grouped ${sources})
list(FILTER grouped EXCLUDE REGEX "^tensor/(kernels/|special/|detail/|[a-z_]+\\.cpp)")
foreach(source IN LISTS grouped)
  cmake_path(GET source PARENT_PATH folder)
  string(REPLACE / _ group ${folder})
  math(EXPR batch "(${count_${group}} + 0) / 16")
  math(EXPR count_${group} "${count_${group}} + 1")
  set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group}_${batch})
endforeach()
# These two instantiate the same templates of Eigen's.
set_source_files_properties(tensor/detail/factorizations.cpp tensor/kernels/decompositions.cpp
                            PROPERTIES UNITY_GROUP decompositions)
set_target_properties(credence PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)

# A project that adds this one without a build type still gets a usable speed.
target_compile_options(credence PRIVATE $<$<CONFIG:>:-O2>)
# Eager kernels round after every operation, on every CPU.
target_compile_options(credence PRIVATE -ffp-contract=off -fno-semantic-interposition)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  target_compile_options(credence PRIVATE -fvect-cost-model=dynamic -fversion-loops-for-strides)
endif()
target_link_options(credence PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map
                    LINKER:-Bsymbolic-functions)
# tensor/kernels/blas.cpp finds its routines by name. In tensor/runtime/, lifetimes.cpp leaves a
# destructor with each thread, and it and failed_allocations.cpp stand in for these functions.
target_link_options(credence PRIVATE LINKER:--no-as-needed LINKER:-z,nodelete)
foreach(function IN ITEMS __cxa_atexit __cxa_thread_atexit _Znwm malloc calloc __cxa_throw)
  target_link_options(credence PRIVATE LINKER:--wrap=${function})
endforeach()
target_include_directories(credence SYSTEM PRIVATE ${CREDENCE_CBLAS_INCLUDE_DIR}
                                                   ${CREDENCE_PROTOZERO_INCLUDE_DIR}
                                                   ${CREDENCE_RANDOM123_INCLUDE_DIR})
target_link_libraries(credence PRIVATE BLAS::BLAS Boost::headers Eigen3::Eigen fmt::fmt
                                       nlohmann_json::nlohmann_json TBB::tbb Threads::Threads
                                       ${CMAKE_DL_LIBS})

set_source_files_properties(solvers/ode/bdf.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_include_directories(credence SYSTEM PRIVATE ${CREDENCE_CVODES_INCLUDE_DIR})
target_link_libraries(credence PRIVATE ${CREDENCE_CVODES_LIBRARY})

set_source_files_properties(compiler/backend.cpp
                            PROPERTIES COMPILE_DEFINITIONS CREDENCE_LLVM=$<BOOL:${CREDENCE_LLVM}>)
if(CREDENCE_LLVM)
  set_source_files_properties(
    compiler/native/jit.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
                                              COMPILE_OPTIONS "-isystem;${LLVM_INCLUDE_DIRS}")
  target_link_libraries(credence PRIVATE LLVM)
endif()

set_source_files_properties(
  replicas/worker_group.cpp
  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
             COMPILE_DEFINITIONS "CREDENCE_MPI=$<BOOL:${MPI_C_FOUND}>;CREDENCE_VERSION=\"${PROJECT_VERSION}\";OMPI_SKIP_MPICXX")
if(MPI_C_FOUND)
  list(TRANSFORM MPI_C_INCLUDE_DIRS PREPEND -isystem OUTPUT_VARIABLE mpi_includes)
  set_source_files_properties(replicas/worker_group.cpp PROPERTIES COMPILE_OPTIONS "${mpi_includes}")
  target_link_libraries(credence PRIVATE ${MPI_C_LIBRARIES})
endif()

# libnetcdf is not linked, but loaded at its first use.
set_source_files_properties(io/formats/netcdf.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
if(CREDENCE_NETCDF AND netCDF_FOUND)
  set_source_files_properties(
    io/formats/netcdf.cpp
    PROPERTIES COMPILE_DEFINITIONS "CREDENCE_NETCDF_LIBRARY=\"$<TARGET_SONAME_FILE:netCDF::netcdf>\""
               COMPILE_OPTIONS "-idirafter;${netCDF_INCLUDE_DIR}")
endif()

set_source_files_properties(compiler/pjrt/client.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
                                                                COMPILE_DEFINITIONS CREDENCE_PJRT=0)
if(CREDENCE_PJRT AND CREDENCE_PJRT_INCLUDE_DIR)
  set_source_files_properties(
    compiler/pjrt/client.cpp PROPERTIES COMPILE_DEFINITIONS CREDENCE_PJRT=1
                                        COMPILE_OPTIONS "${CREDENCE_PJRT_OPTIONS}")
endif()
