# Builds each example into the build folder's bin/.
find_package(Threads REQUIRED)

foreach(example bounds counting demo first_nan long_kernels missing_arrival pipeline_timeline progress_bar
    refused_launch threadfence two_builds which_kernel)
  add_executable(${example} ${example}.cu)
  target_link_libraries(${example} PRIVATE devlog::devlog)
  devlog_strict(${example})
endforeach()

target_link_libraries(demo PRIVATE Threads::Threads)

# The same source with a bug, for `devlog diff`.
add_executable(two_builds_branchless two_builds.cu)
target_compile_definitions(two_builds_branchless PRIVATE BRANCHLESS)
target_link_libraries(two_builds_branchless PRIVATE devlog::devlog)
devlog_strict(two_builds_branchless)

# These flags give the report the lines of the kernel, and of the host code that launched it.
foreach(example bad_index chained_sum overrun shared_race unmodified)
  add_executable(${example} ${example}.cu)
  target_compile_options(${example} PRIVATE -g -lineinfo)
  devlog_strict(${example})
endforeach()
