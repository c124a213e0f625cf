# The tests of the Python package. They run it in $DEVLOG_TEST_PYTHON, which should have requirements.txt installed.
if(NOT DEVLOG_PYTHON)
  return()
endif()

file(GLOB tests CONFIGURE_DEPENDS test_*.py)
foreach(file IN LISTS tests)
  get_filename_component(name ${file} NAME_WE)
  string(REPLACE test_ python_ name ${name})
  add_test(NAME ${name} COMMAND ${Python3_EXECUTABLE} -B ${file} -v)
  set_tests_properties(${name} PROPERTIES LABELS python TIMEOUT 900 SKIP_REGULAR_EXPRESSION "OK \\(skipped="
    ENVIRONMENT "DEVLOG_BUILD=${PROJECT_BINARY_DIR};CUDACXX=${CMAKE_CUDA_COMPILER}")
endforeach()
set_tests_properties(python_wheel PROPERTIES COST 100)
