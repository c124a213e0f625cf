find_package(Threads REQUIRED)

# The fake has the driver's name, so it gets a folder of its own, away from the real libraries.
add_library(fake_gpu SHARED fake_streams.c fake_graphs.c fake_memory.c fake_modules.c fake_lookup.c fake_dumps.c
  ../cuda/answers.c)
target_include_directories(fake_gpu PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/host)
target_include_directories(fake_gpu SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})
target_compile_definitions(fake_gpu PRIVATE _GNU_SOURCE)
target_link_libraries(fake_gpu PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(fake_gpu PROPERTIES OUTPUT_NAME cuda SOVERSION 1
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/driver)
devlog_strict(fake_gpu)

add_library(journal_program OBJECT program.c)
target_link_libraries(journal_program PUBLIC devlog_runtime fake_gpu)
devlog_strict(journal_program)

file(GLOB tests CONFIGURE_DEPENDS test_*.c)
foreach(file IN LISTS tests)
  get_filename_component(name ${file} NAME_WE)
  string(REPLACE test_ journal_ name ${name})
  set(variant wrapped.c)
  if(name STREQUAL journal_linked)
    set(variant ${PROJECT_SOURCE_DIR}/host/session/linked.c)
  endif()
  devlog_unit_test(${name} ${file} ${variant})
  target_link_libraries(${name} PRIVATE journal_program devlog_wrappers devlog_runtime fake_gpu)
  # With the older kind of search path, a real driver that LD_LIBRARY_PATH names doesn't take the fake's place.
  target_link_options(${name} PRIVATE LINKER:--disable-new-dtags)
endforeach()

# A real fat binary, for the reader of its headers.
set(image ${CMAKE_CURRENT_BINARY_DIR}/other_gpus.fatbin)
add_custom_command(OUTPUT ${image}
  COMMAND ${CMAKE_CUDA_COMPILER} -fatbin -x cu /dev/null -o ${image} -gencode arch=compute_80,code=sm_80
          -gencode "arch=compute_90a,code=[sm_90a,compute_90a]" VERBATIM)
target_sources(journal_callers PRIVATE ${image})
target_compile_definitions(journal_callers PRIVATE OTHER_GPUS_IMAGE="${image}")
target_link_libraries(journal_inspector PRIVATE test_sample_dumps)

target_sources(journal_filters PRIVATE filtered.cpp)
target_link_libraries(journal_filters PRIVATE test_rig)
target_compile_definitions(journal_filters PRIVATE DEVLOG_COMMAND="$<TARGET_FILE:devlog_cli>")
add_dependencies(journal_filters devlog_cli)

# A Python that wasn't built with a sanitizer can't load a library that was.
if(NOT CMAKE_C_FLAGS MATCHES "-fsanitize")
  add_test(NAME journal_survival COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/test_survival.py -v)
  set_tests_properties(journal_survival PROPERTIES LABELS unit
    ENVIRONMENT "DEVLOG_COMMAND=$<TARGET_FILE:devlog_cli>;FAKE_DRIVER=$<TARGET_FILE:fake_gpu>")
endif()
