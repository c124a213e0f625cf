# Builds each example into the build folder's bin/.
find_package(Threads REQUIRED)

foreach(example bounds counting demo long_kernels missing_arrival progress_bar refused_launch threadfence which_kernel)
  add_executable(${example} ${example}.cu)
  target_link_libraries(${example} PRIVATE devlog::devlog)
  devlog_strict(${example})
endforeach()

target_link_libraries(demo PRIVATE Threads::Threads)

# These flags give the report the lines of the kernel, and of the host code that launched it.
add_executable(unmodified unmodified.cu)
target_compile_options(unmodified PRIVATE -g -lineinfo)
devlog_strict(unmodified)
