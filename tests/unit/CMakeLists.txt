find_library(CMOCKA_LIBRARY cmocka)
if(NOT CMOCKA_LIBRARY)
  add_test(NAME unit COMMAND sh -c "echo 'skipped: cmocka is not installed'; exit 77")
  set_tests_properties(unit PROPERTIES LABELS unit SKIP_RETURN_CODE 77)
  return()
endif()

# Takes a name and source files. Builds a cmocka program that links the core, and adds it as a test.
function(devlog_unit_test name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE devlog_core ${CMOCKA_LIBRARY})
  devlog_strict(${name})
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES LABELS unit TIMEOUT 900)
endfunction()

# There is a folder for each room of host/ that has tests, and support/ for what they share.
file(GLOB rooms CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(room IN LISTS rooms)
  get_filename_component(room ${room} DIRECTORY)
  add_subdirectory(${room})
endforeach()
