# What has been released must keep working. Add to these files; never change what they expect.
foreach(name interface reports)
  add_test(NAME released_${name} COMMAND ${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/test_${name}.py -v)
  set_tests_properties(released_${name} PROPERTIES LABELS released TIMEOUT 120
    ENVIRONMENT DEVLOG_BUILD=${PROJECT_BINARY_DIR})
endforeach()

if(COMMAND devlog_unit_test)
  devlog_unit_test(test_layout test_layout.c)
  set_tests_properties(test_layout PROPERTIES LABELS released)
endif()
