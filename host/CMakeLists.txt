find_package(ZLIB REQUIRED)
find_package(Threads REQUIRED)

set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)

# Sets PART_sources to the C and C++ files of the rooms that rooms.txt assigns to that part of the build.
function(devlog_find_sources part)
  file(STRINGS ${PROJECT_SOURCE_DIR}/host/rooms.txt rooms REGEX "^[a-z_]+ +${part} ")
  set(patterns "")
  foreach(line IN LISTS rooms)
    string(REGEX MATCH "^[a-z_]+" room "${line}")
    list(APPEND patterns ${PROJECT_SOURCE_DIR}/host/${room}/*.c ${PROJECT_SOURCE_DIR}/host/${room}/*.cpp)
  endforeach()
  file(GLOB sources CONFIGURE_DEPENDS ${patterns})
  set(${part}_sources ${sources} PARENT_SCOPE)
endfunction()
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS rooms.txt)

# The core is the code that needs no CUDA. The libraries and the command are all built on it.
devlog_find_sources(core)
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
