include(CMakePackageConfigHelpers)

# A fixed `lib`, so that the package is found at the same place under every prefix.
set(CMAKE_INSTALL_LIBDIR lib CACHE PATH "Where the library is installed")
include(GNUInstallDirs)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/credence)

install(TARGETS credence EXPORT credence INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(CODE "set(ROOT \"${PROJECT_SOURCE_DIR}\")\nset(include_dir \"${CMAKE_INSTALL_INCLUDEDIR}\")")
install(SCRIPT cmake/public_headers.cmake)
install(CODE [[
  cmake_path(ABSOLUTE_PATH CMAKE_INSTALL_PREFIX OUTPUT_VARIABLE prefix)
  cmake_path(ABSOLUTE_PATH include_dir BASE_DIRECTORY "${prefix}")
  foreach(header IN LISTS public_headers)
    cmake_path(GET header PARENT_PATH folder)
    file(INSTALL "${ROOT}/${header}" DESTINATION "${include_dir}/credence/${folder}")
  endforeach()]])
install(EXPORT credence NAMESPACE credence:: FILE credence-config.cmake DESTINATION ${package_dir})
write_basic_package_version_file(credence-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/credence-config-version.cmake DESTINATION ${package_dir})

# The paths are relative to the file, so the prefix can be chosen at install time, or moved.
file(RELATIVE_PATH pkgconfig_to_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
     ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/credence.pc.in credence.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/credence.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR})

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB)
  set(CPACK_PACKAGE_CONTACT "The credence project")
  set(CPACK_STRIP_FILES ON)
  set(CPACK_DEBIAN_PACKAGE_NAME libcredence-dev)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  if(CREDENCE_NETCDF AND netCDF_FOUND)
    set(CPACK_DEBIAN_PACKAGE_RECOMMENDS libnetcdf-dev)
  endif()
  include(CPack)
endif()
