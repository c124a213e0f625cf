# The real writer, on a port that runs whole warps on CPU threads.
add_library(test_rig STATIC composites.cpp rig.c statements.cpp warp.cpp)
target_include_directories(test_rig PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(test_rig PUBLIC devlog_core)
devlog_strict(test_rig)

foreach(name protocol tables sites values items)
  devlog_unit_test(test_${name} test_${name}.c)
  target_link_libraries(test_${name} PRIVATE test_rig)
endforeach()
target_link_options(test_tables PRIVATE LINKER:--wrap=calloc,--wrap=realloc)
devlog_unit_test(test_checksum test_checksum.c)
