devlog_unit_test(test_library test_library.cpp)
target_link_libraries(test_library PRIVATE devlog::devlog)
set_tests_properties(test_library PROPERTIES ENVIRONMENT DEVLOG_DIR=${CMAKE_CURRENT_BINARY_DIR}/rings)

set(runtime ${PROJECT_SOURCE_DIR}/host/runtime)
devlog_unit_test(test_calibrate test_calibrate.c ${runtime}/calibrate.c ${runtime}/driver.c ${runtime}/linked.c)
target_include_directories(test_calibrate SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(test_calibrate PRIVATE ${CMAKE_DL_LIBS})
