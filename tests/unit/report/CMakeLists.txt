foreach(topic verdicts launches warps records views)
  devlog_unit_test(report_${topic} test_${topic}.c scene.c ../render/sample.c)
endforeach()
