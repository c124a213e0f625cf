# Each fake has the driver's name, so it gets a folder of its own, away from the real libraries.
foreach(age current old)
  add_library(fake_driver_${age} MODULE answers.c error_names.c)
  target_include_directories(fake_driver_${age} PRIVATE ${PROJECT_SOURCE_DIR}/host)
  target_include_directories(fake_driver_${age} SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  set_target_properties(fake_driver_${age} PROPERTIES OUTPUT_NAME cuda SUFFIX .so.1
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${age})
  devlog_strict(fake_driver_${age})
  add_dependencies(fake_driver_${age} cli_subject) # The test runs it against them.
endforeach()
target_link_options(fake_driver_old PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/old.map)

add_test(NAME test_driver COMMAND ${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/test_driver.py -v)
set_tests_properties(test_driver PROPERTIES LABELS unit TIMEOUT 300
  ENVIRONMENT "DEVLOG_BUILD=${PROJECT_BINARY_DIR};PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/cli")
