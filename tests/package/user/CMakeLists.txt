# A user's project. It fetches devlog if it is given a URL, and otherwise finds it.
cmake_minimum_required(VERSION 3.22)
project(user LANGUAGES CUDA)

if(URL)
  include(FetchContent)
  FetchContent_Declare(devlog GIT_REPOSITORY ${URL} GIT_TAG main)
  FetchContent_MakeAvailable(devlog)
else()
  find_package(devlog 1.0 REQUIRED)
endif()

add_executable(app app.cu)
target_link_libraries(app PRIVATE devlog::devlog)

# This library calls no devlog function, and must still depend on libdevlog.so.
add_library(statements SHARED statements.cu)
target_link_libraries(statements PRIVATE devlog::devlog)
target_link_options(statements PRIVATE LINKER:--as-needed)

# This target is never built. The test reads its compile command, to see what devlog::headers adds.
add_library(unlinked OBJECT EXCLUDE_FROM_ALL app.cu)
target_link_libraries(unlinked PRIVATE devlog::headers)
