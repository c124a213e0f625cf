# Each test class is one way to get devlog, and one test for CTest, so that a skip shows.
foreach(way FindPackage FetchContent PkgConfig Tarball DebianPackage CommandAlone Cuda12)
  add_test(NAME package_${way} COMMAND ${Python3_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/test_package.py -v ${way})
  set_tests_properties(package_${way} PROPERTIES LABELS package TIMEOUT 900 SKIP_REGULAR_EXPRESSION "OK \\(skipped="
    ENVIRONMENT "DEVLOG_BUILD=${PROJECT_BINARY_DIR};CUDACXX=${CMAKE_CUDA_COMPILER}")
endforeach()
