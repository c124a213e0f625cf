add_library(test_samples STATIC sample.c fixture.c)
target_link_libraries(test_samples PUBLIC devlog_core ${CMOCKA_LIBRARY})
devlog_strict(test_samples)

foreach(topic numbers message lines printer archive archive_damage archive_file)
  devlog_unit_test(render_${topic} test_${topic}.c)
  target_link_libraries(render_${topic} PRIVATE test_samples)
endforeach()
