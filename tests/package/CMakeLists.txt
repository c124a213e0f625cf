# Each test class is one way to get devlog, and one test for CTest, so that a skip shows.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS test_package.py)
file(STRINGS test_package.py ways REGEX "^class .*\\(Way\\):")
list(TRANSFORM ways REPLACE "^class (.*)\\(Way\\):.*" "\\1")
foreach(way IN LISTS ways)
  add_test(NAME package_${way} COMMAND ${Python3_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/test_package.py -v ${way})
  set_tests_properties(package_${way} PROPERTIES LABELS package TIMEOUT 900 SKIP_REGULAR_EXPRESSION "OK \\(skipped="
    COST 10 ENVIRONMENT "DEVLOG_BUILD=${PROJECT_BINARY_DIR};CUDACXX=${CMAKE_CUDA_COMPILER}")
endforeach()

# CPack runs the build tool in the build folder, which two tests must not do at once.
set_tests_properties(package_Tarball package_DebianPackage PROPERTIES RESOURCE_LOCK cpack)
