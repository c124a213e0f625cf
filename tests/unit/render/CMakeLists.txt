foreach(topic numbers message lines printer trace)
  devlog_unit_test(render_${topic} test_${topic}.c)
  target_link_libraries(render_${topic} PRIVATE test_samples)
endforeach()
