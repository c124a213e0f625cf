# The probe is the stack room in a library of its own, as it is in a program. The caller is a library of a user's.
get_target_property(stack_sources devlog_runtime SOURCES)
list(FILTER stack_sources INCLUDE REGEX "/host/stack/")
add_library(stack_probe SHARED probe.c ${stack_sources})
target_compile_definitions(stack_probe PRIVATE $<TARGET_PROPERTY:devlog_runtime,INTERFACE_COMPILE_DEFINITIONS>)
target_link_options(stack_probe PRIVATE $<TARGET_PROPERTY:devlog_runtime,INTERFACE_LINK_OPTIONS>)
target_link_libraries(stack_probe PRIVATE $<TARGET_PROPERTY:devlog_runtime,INTERFACE_LINK_LIBRARIES>)
set_target_properties(stack_probe PROPERTIES POSITION_INDEPENDENT_CODE ON)
devlog_strict(stack_probe)

devlog_unit_test(stack_native test_native.c)
target_link_libraries(stack_native PRIVATE stack_probe)
target_compile_definitions(stack_native PRIVATE $<TARGET_PROPERTY:devlog_runtime,INTERFACE_COMPILE_DEFINITIONS>)
target_compile_options(stack_native PRIVATE -O2 -g)

# A Python that wasn't built with a sanitizer can't load a library that was.
if(NOT CMAKE_C_FLAGS MATCHES "-fsanitize")
  add_test(NAME stack_python COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/test_python.py -v)
  set_tests_properties(stack_python PROPERTIES LABELS unit ENVIRONMENT STACK_PROBE=$<TARGET_FILE:stack_probe>)
endif()
