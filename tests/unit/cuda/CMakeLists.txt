find_package(Threads REQUIRED)

# Each fake has the driver's name, so it gets a folder of its own, away from the real libraries.
foreach(age current old)
  add_library(fake_driver_${age} MODULE answers.c bodies.c)
  target_include_directories(fake_driver_${age} PRIVATE ${PROJECT_SOURCE_DIR}/host)
  target_compile_definitions(fake_driver_${age} PRIVATE _GNU_SOURCE)
  target_include_directories(fake_driver_${age} SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  set_target_properties(fake_driver_${age} PROPERTIES OUTPUT_NAME cuda SUFFIX .so.1
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${age})
  # As in the real driver, calls between its functions must not go through the preloaded wrappers.
  target_link_options(fake_driver_${age} PRIVATE LINKER:-Bsymbolic-functions)
  target_link_libraries(fake_driver_${age} PRIVATE Threads::Threads)
  devlog_strict(fake_driver_${age})
  add_dependencies(fake_driver_${age} cli_subject driver_loading) # The test runs these against them.
endforeach()
target_link_options(fake_driver_old PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/old.map)

add_executable(driver_loading loading.c)
target_link_libraries(driver_loading PRIVATE devlog::devlog devlog_core ${CMAKE_DL_LIBS})
set_target_properties(driver_loading PROPERTIES ENABLE_EXPORTS ON)
add_library(driver_plugin MODULE plugin.c)
target_link_libraries(driver_plugin PRIVATE devlog_headers)
add_dependencies(driver_loading driver_plugin devlog_cli devlog_preload)
devlog_strict(driver_loading)
devlog_strict(driver_plugin)

add_test(NAME test_driver COMMAND ${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/test_driver.py -v)
set_tests_properties(test_driver PROPERTIES LABELS unit TIMEOUT 300
  ENVIRONMENT "DEVLOG_BUILD=${PROJECT_BINARY_DIR};PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/cli")
