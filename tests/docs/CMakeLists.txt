add_test(NAME docs COMMAND ${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/test_docs.py -v)
set_tests_properties(docs PROPERTIES LABELS docs TIMEOUT 300 COST 15
  ENVIRONMENT "CC=${CMAKE_C_COMPILER};CUDACXX=${CMAKE_CUDA_COMPILER}")

add_test(NAME rooms COMMAND ${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/test_rooms.py -v)
set_tests_properties(rooms PROPERTIES LABELS "docs;rooms" TIMEOUT 60)

add_test(NAME pages COMMAND ${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/test_pages.py -v)
set_tests_properties(pages PROPERTIES LABELS docs TIMEOUT 120 ENVIRONMENT "DEVLOG_BUILD=${PROJECT_BINARY_DIR}")
