foreach(topic numbers message lines printer archive archive_damage archive_file)
  devlog_unit_test(render_${topic} test_${topic}.c sample.c fixture.c)
endforeach()
