# Each file here lists mistakes, with the words that the first compiler error must hold.
find_program(CREDENCE_GCC g++)
find_program(CREDENCE_CLANG NAMES clang++-19 clang++)
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS sources)
  get_filename_component(name ${source} NAME_WE)
  foreach(compiler GCC CLANG)
    string(TOLOWER must_not_compile.${name}.${compiler} test)
    add_test(NAME ${test} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/first_errors.sh
                                  ${CREDENCE_${compiler}} ${PROJECT_SOURCE_DIR} ${source})
    set_tests_properties(${test} PROPERTIES SKIP_RETURN_CODE 77)
  endforeach()
endforeach()
