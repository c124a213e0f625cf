cmake_minimum_required(VERSION 3.22)

file(STRINGS devlog/level.h version_line REGEX "^#define DEVLOG_VERSION ")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version_line}")
project(devlog VERSION ${version} DESCRIPTION "A black box for CUDA kernels" LANGUAGES C)

if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux")
  message(FATAL_ERROR "devlog runs on Linux only")
endif()

option(DEVLOG_LIBRARY "Build the library, which needs the CUDA Toolkit. The command alone doesn't." ON)
option(DEVLOG_TESTS "Build the tests, the examples and the benchmark" ${PROJECT_IS_TOP_LEVEL})
option(DEVLOG_PYTHON "Build the parts of the Python package" ${DEVLOG_TESTS})
option(DEVLOG_WERROR "Treat warnings as errors" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "The build type" FORCE)
endif()

# clang-tidy and editors read compile_commands.json.
if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
endif()

include(GNUInstallDirs)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CUDA_STANDARD 17)

# Turns on the warnings that all of the project's own code must pass.
function(devlog_strict target)
  set(warnings -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wformat=2 -Wundef)
  target_compile_options(${target} PRIVATE
    "$<$<COMPILE_LANGUAGE:C,CXX>:${warnings}>"
    "$<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes;-Wmissing-prototypes>"
    "$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-Wall$<COMMA>-Wextra>")
  if(DEVLOG_WERROR)
    target_compile_options(${target} PRIVATE "$<IF:$<COMPILE_LANGUAGE:CUDA>,-Werror=all-warnings,-Werror>")
  endif()
endfunction()

add_library(devlog_headers INTERFACE)
add_library(devlog::headers ALIAS devlog_headers)
target_include_directories(devlog_headers INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(devlog_headers INTERFACE ${CMAKE_DL_LIBS})

if(DEVLOG_LIBRARY)
  enable_language(CXX)
  find_package(CUDAToolkit 12 QUIET)
  if(NOT CUDAToolkit_FOUND)
    message(FATAL_ERROR "The library needs the CUDA Toolkit, 12 or later: put nvcc on PATH, or set CUDAToolkit_ROOT. "
                        "To build the command alone, pass -DDEVLOG_LIBRARY=OFF.")
  endif()
endif()

add_subdirectory(host)
include(cmake/install.cmake)

if(DEVLOG_TESTS AND DEVLOG_LIBRARY)
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)
    set(CMAKE_CUDA_ARCHITECTURES 75-virtual 90-real)
  endif()
  enable_language(CUDA)
  find_package(Python3 REQUIRED COMPONENTS Interpreter)
  enable_testing()
  add_subdirectory(examples)

  # tests/unit comes first, since it defines devlog_unit_test for the others.
  file(GLOB suites CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} tests/*/CMakeLists.txt)
  list(TRANSFORM suites REPLACE "/CMakeLists.txt$" "")
  list(REMOVE_ITEM suites tests/unit)
  foreach(suite tests/unit ${suites})
    add_subdirectory(${suite})
  endforeach()
endif()
