# The programs that run.py measures. The target `bench` builds all that it needs.
add_custom_target(bench)
add_dependencies(bench devlog_cli devlog_preload)

foreach(name write deliver elements kernels tiles host loss unmodified producer_test)
  add_executable(bench_${name} ${name}.cu)
  devlog_strict(bench_${name})
  add_dependencies(bench bench_${name})
  if(NOT name STREQUAL unmodified)
    target_link_libraries(bench_${name} PRIVATE devlog::devlog)
  endif()
endforeach()

# The writer differs between plain targets and those with wgmma, so the cost for each element is measured on both.
add_executable(bench_elements_90a elements.cu)
devlog_strict(bench_elements_90a)
add_dependencies(bench bench_elements_90a)
target_link_libraries(bench_elements_90a PRIVATE devlog::devlog)

# wgmma and setmaxnreg exist on sm_90a alone, and CMake's own list would add PTX for plain sm_90.
foreach(target bench_elements_90a bench_kernels bench_tiles bench_producer_test)
  set_target_properties(${target} PROPERTIES CUDA_ARCHITECTURES OFF)
  target_compile_options(${target} PRIVATE -gencode=arch=compute_90a,code=sm_90a)
endforeach()

add_test(NAME producer_with_24_registers_logs COMMAND bench_producer_test)
set_tests_properties(producer_with_24_registers_logs PROPERTIES LABELS gpu RUN_SERIAL ON SKIP_RETURN_CODE 77 TIMEOUT 60)

# The wrappers' own cost is measured on the tests' fake driver, which needs no GPU.
if(TARGET fake_gpu)
  add_library(bench_launch_path SHARED launch_path.c)
  target_include_directories(bench_launch_path PRIVATE ../unit/journal)
  target_link_libraries(bench_launch_path PRIVATE fake_gpu)
  target_link_options(bench_launch_path PRIVATE LINKER:--disable-new-dtags)
  target_compile_definitions(bench_launch_path PRIVATE _GNU_SOURCE)
  devlog_strict(bench_launch_path)
  add_dependencies(bench bench_launch_path)
endif()

# soak.py runs this one under `devlog run`.
add_executable(bench_soak soak.cu)
devlog_strict(bench_soak)
add_dependencies(bench bench_soak)

# The long logs for `devlog diff` and `devlog stats` are made up by the unit tests' helper, which needs no GPU.
if(TARGET test_staged)
  add_executable(bench_long_log long_log.c)
  target_link_libraries(bench_long_log PRIVATE test_staged)
  devlog_strict(bench_long_log)
  add_dependencies(bench bench_long_log)
endif()
