# Builds each example into the build folder's bin/.
find_package(Threads REQUIRED)

foreach(example bounds counting demo long_kernels missing_arrival progress_bar refused_launch threadfence which_kernel)
  add_executable(${example} ${example}.cu)
  target_link_libraries(${example} PRIVATE devlog::devlog)
  devlog_strict(${example})
endforeach()

target_link_libraries(demo PRIVATE Threads::Threads)
