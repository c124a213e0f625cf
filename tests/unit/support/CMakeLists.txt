add_library(test_samples STATIC sample.c fixture.c)
target_link_libraries(test_samples PUBLIC devlog_core ${CMOCKA_LIBRARY})
devlog_strict(test_samples)
target_include_directories(test_samples PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
