set(host ${PROJECT_SOURCE_DIR}/host)
devlog_unit_test(test_calibrate test_calibrate.c ${host}/context/calibrate.c ${host}/cuda/driver.c ${host}/session/linked.c)
target_include_directories(test_calibrate SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(test_calibrate PRIVATE ${CMAKE_DL_LIBS})
