# The GPU tests: Python files that drive the examples, and the programs in programs/.
find_package(Threads REQUIRED)

function(devlog_gpu_program name)
  cmake_parse_arguments(PARSE_ARGV 1 program "" "" "LINK")
  list(TRANSFORM program_UNPARSED_ARGUMENTS PREPEND programs/)
  add_executable(gpu_${name} ${program_UNPARSED_ARGUMENTS})
  target_link_libraries(gpu_${name} PRIVATE ${program_LINK})
  devlog_strict(gpu_${name})
endfunction()

foreach(name deaths journal lifecycle logging torture)
  devlog_gpu_program(${name} ${name}.cu LINK devlog::devlog Threads::Threads)
endforeach()

# On sm_90a an assertion stops its kernel by another instruction.
foreach(name assertions assertions_90a)
  devlog_gpu_program(${name} assertions.cu LINK devlog::devlog)
  target_compile_options(gpu_${name} PRIVATE -Xcompiler=-O3 -Xptxas=-O3 -DNDEBUG)
endforeach()
set_target_properties(gpu_assertions_90a PROPERTIES CUDA_ARCHITECTURES 90a-real)

devlog_gpu_program(separate separate_main.cu separate_part.cu LINK devlog::devlog)
set_target_properties(gpu_separate PROPERTIES CUDA_SEPARABLE_COMPILATION ON)

devlog_gpu_program(nvrtc nvrtc.cu LINK devlog::devlog CUDA::nvrtc CUDA::cuda_driver)
target_compile_definitions(gpu_nvrtc PRIVATE DEVLOG_INCLUDE_DIR="${PROJECT_SOURCE_DIR}")

foreach(name alpha beta)
  add_library(gpu_${name} SHARED programs/plugin.cu)
  target_compile_definitions(gpu_${name} PRIVATE PLUGIN=${name})
  target_link_libraries(gpu_${name} PRIVATE devlog::devlog)
  devlog_strict(gpu_${name})
endforeach()
devlog_gpu_program(application application.c LINK devlog::devlog gpu_alpha gpu_beta)
devlog_gpu_program(loader loader.c LINK ${CMAKE_DL_LIBS})

devlog_gpu_program(unlinked unlinked.cu LINK devlog_headers)
devlog_gpu_program(unmodified unmodified.cu)
devlog_gpu_program(unmodified_per_thread unmodified.cu)
target_compile_options(gpu_unmodified_per_thread PRIVATE --default-stream=per-thread)

# A program may also say how it is built, in a file beside its source.
file(GLOB recipes CONFIGURE_DEPENDS programs/*.cmake)
foreach(recipe IN LISTS recipes)
  include(${recipe})
endforeach()

file(GLOB tests CONFIGURE_DEPENDS test_*.py)
foreach(file IN LISTS tests)
  get_filename_component(name ${file} NAME_WE)
  string(REPLACE test_ gpu_ name ${name})
  add_test(NAME ${name} COMMAND ${Python3_EXECUTABLE} ${file})
  set_tests_properties(${name} PROPERTIES LABELS gpu RUN_SERIAL ON SKIP_RETURN_CODE 77 TIMEOUT 600
    ENVIRONMENT "DEVLOG_BUILD=${PROJECT_BINARY_DIR};CUDACXX=${CMAKE_CUDA_COMPILER}")
endforeach()
