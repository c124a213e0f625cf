foreach(topic archive archive_damage archive_file growth store launch_stream)
  devlog_unit_test(test_${topic} test_${topic}.c)
  target_link_libraries(test_${topic} PRIVATE test_samples)
endforeach()
