add_executable(cli_subject subject.cpp)
target_link_libraries(cli_subject PRIVATE devlog::devlog)

# The same program with no library, as `devlog run` meets it.
add_executable(cli_unlinked subject.cpp)
target_link_libraries(cli_unlinked PRIVATE devlog_headers ${CMAKE_DL_LIBS})
target_compile_definitions(cli_unlinked PRIVATE UNLINKED)

# Two builds of one program, for `devlog diff`.
foreach(target cli_compared cli_compared_edited)
  add_executable(${target} compared.cpp)
  target_link_libraries(${target} PRIVATE devlog::devlog)
  devlog_strict(${target})
endforeach()
target_compile_definitions(cli_compared_edited PRIVATE EDITED)

add_executable(cli_stage stage.c)
target_link_libraries(cli_stage PRIVATE devlog_core)

add_library(cli_bystander MODULE bystander.c)
target_compile_definitions(cli_bystander PRIVATE _GNU_SOURCE)

foreach(target cli_subject cli_unlinked cli_stage cli_bystander)
  devlog_strict(${target})
endforeach()

file(GLOB tests CONFIGURE_DEPENDS test_*.py)
foreach(file IN LISTS tests)
  get_filename_component(name ${file} NAME_WE)
  string(REPLACE test_ cli_ name ${name})
  add_test(NAME ${name} COMMAND ${Python3_EXECUTABLE} -B ${file} -v)
  set_tests_properties(${name} PROPERTIES LABELS cli TIMEOUT 600
    ENVIRONMENT "DEVLOG_BUILD=${PROJECT_BINARY_DIR};CXX=${CMAKE_CXX_COMPILER};CUDACXX=${CMAKE_CUDA_COMPILER}")
endforeach()
