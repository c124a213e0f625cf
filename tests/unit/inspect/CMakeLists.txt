add_library(test_sample_dumps STATIC sample_dumps.c)
target_compile_definitions(test_sample_dumps PRIVATE THIS_FILE="${CMAKE_CURRENT_SOURCE_DIR}/sample_dumps.c")
target_include_directories(test_sample_dumps PUBLIC .)
target_link_libraries(test_sample_dumps PUBLIC devlog_core)
devlog_strict(test_sample_dumps)

foreach(topic faults hangs recovery damaged_dumps)
  devlog_unit_test(inspect_${topic} test_${topic}.c)
  target_link_libraries(inspect_${topic} PRIVATE test_sample_dumps)
endforeach()

add_executable(inspect_listing listing.c)
target_link_libraries(inspect_listing PRIVATE devlog_core)
devlog_strict(inspect_listing)
if(CMAKE_CUDA_COMPILER)
  add_test(NAME inspect_nvdisasm COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_nvdisasm.py)
  set_tests_properties(inspect_nvdisasm PROPERTIES LABELS compile TIMEOUT 600 COST 30 SKIP_RETURN_CODE 77
    ENVIRONMENT "DEVLOG_LISTING=$<TARGET_FILE:inspect_listing>;CUDACXX=${CMAKE_CUDA_COMPILER}")
endif()
