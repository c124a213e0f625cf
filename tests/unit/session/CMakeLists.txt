devlog_unit_test(test_library test_library.cpp)
target_link_libraries(test_library PRIVATE devlog::devlog)
set_tests_properties(test_library PROPERTIES ENVIRONMENT DEVLOG_DIR=${CMAKE_CURRENT_BINARY_DIR}/rings)
