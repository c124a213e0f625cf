add_library(test_scene STATIC scene.c)
target_link_libraries(test_scene PUBLIC test_samples)
devlog_strict(test_scene)

foreach(topic verdicts launches warps records views evidence)
  devlog_unit_test(report_${topic} test_${topic}.c)
  target_link_libraries(report_${topic} PRIVATE test_scene)
endforeach()
target_link_options(report_evidence PRIVATE LINKER:--wrap=journal_running)
