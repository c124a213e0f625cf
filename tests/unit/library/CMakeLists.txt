devlog_unit_test(test_library test_library.cpp)
target_link_libraries(test_library PRIVATE devlog::devlog)
