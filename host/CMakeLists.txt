find_package(ZLIB REQUIRED)
find_package(Threads REQUIRED)

set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)

# All that needs no CUDA. The library and the command are both built on it.
file(GLOB core_sources CONFIGURE_DEPENDS
  base/*.c ring/*.c archive/*.c process/*.c reader/*.c inspect/*.c render/*.c report/*.c)
add_library(devlog_core STATIC ${core_sources})
target_include_directories(devlog_core PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(devlog_core PUBLIC _GNU_SOURCE _FILE_OFFSET_BITS=64)
target_link_libraries(devlog_core PUBLIC devlog_headers ZLIB::ZLIB Threads::Threads m)
devlog_strict(devlog_core)

add_subdirectory(cli)
if(DEVLOG_LIBRARY)
  add_subdirectory(session)
  add_subdirectory(preload)
endif()
