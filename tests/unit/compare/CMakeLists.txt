add_library(test_staged STATIC staged.c)
target_include_directories(test_staged PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(test_staged PUBLIC test_samples)
devlog_strict(test_staged)

foreach(topic sorter pairing diff schedules stats)
  devlog_unit_test(compare_${topic} test_${topic}.c)
  target_link_libraries(compare_${topic} PRIVATE test_staged)
endforeach()
