# A program that launches through the library's wrappers and the fake driver. The tests here, and bench/soak.py, run it.
add_executable(drain_launcher launcher.c ../journal/wrapped.c)
target_link_libraries(drain_launcher PRIVATE journal_program devlog_wrappers devlog_runtime fake_gpu ${CMOCKA_LIBRARY})
target_link_options(drain_launcher PRIVATE LINKER:--disable-new-dtags)
devlog_strict(drain_launcher)

foreach(topic launches idle)
  add_test(NAME drain_${topic} COMMAND ${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/test_${topic}.py -v)
  set_tests_properties(drain_${topic} PROPERTIES LABELS cli TIMEOUT 300
    ENVIRONMENT "DEVLOG_BUILD=${PROJECT_BINARY_DIR};PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/cli")
endforeach()
