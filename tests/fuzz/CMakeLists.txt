# The fuzzers need clang, whatever compiles the rest, so the test builds them itself.
add_test(NAME fuzz COMMAND sh ${CMAKE_CURRENT_SOURCE_DIR}/run.sh ${CMAKE_CURRENT_BINARY_DIR}/work 2)
set_tests_properties(fuzz PROPERTIES LABELS fuzz SKIP_RETURN_CODE 77 TIMEOUT 600 COST 40)
