# libdevlog.so, and the objects that it shares with the preloaded library.

# devlog's own kernels are embedded as a fat binary, so the library needs neither CMake's CUDA language nor cudart.
set(own_kernels ${CMAKE_CURRENT_BINARY_DIR}/own_kernels.fatbin)
add_custom_command(OUTPUT ${own_kernels}
  COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} -fatbin -arch=all-major -Wno-deprecated-gpu-targets
          -ccbin ${CMAKE_CXX_COMPILER} -allow-unsupported-compiler
          -std=c++17 -I${PROJECT_SOURCE_DIR} -I${PROJECT_SOURCE_DIR}/host -MD -MF ${own_kernels}.d
          -o ${own_kernels} ${CMAKE_CURRENT_SOURCE_DIR}/../cuda/own_kernels.cu
  DEPENDS ../cuda/own_kernels.cu DEPFILE ${own_kernels}.d)
set_source_files_properties(../context/setup.c PROPERTIES
  OBJECT_DEPENDS ${own_kernels} COMPILE_DEFINITIONS OWN_KERNELS_PATH="${own_kernels}")

# Both libraries hold the whole runtime, except that linked.c goes only into libdevlog.so.
devlog_find_sources(runtime)
list(FILTER runtime_sources EXCLUDE REGEX "/linked\\.c$")
add_library(devlog_runtime OBJECT ${runtime_sources})
target_include_directories(devlog_runtime SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})
target_compile_options(devlog_runtime PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:-fno-exceptions;-fno-rtti>")
target_link_libraries(devlog_runtime PUBLIC devlog_core ${CMAKE_DL_LIBS})
devlog_strict(devlog_runtime)

# libbacktrace names native frames. Most distributions ship it with GCC, as a static library, so it adds nothing that
# must be installed where devlog runs. stack/symbols.c says why dl_iterate_phdr is wrapped.
option(DEVLOG_LIBBACKTRACE "Give native frames their files and lines, if libbacktrace is found" ON)
find_library(DEVLOG_LIBBACKTRACE_FILE libbacktrace.a HINTS ${CMAKE_C_IMPLICIT_LINK_DIRECTORIES})
get_filename_component(libbacktrace_folder ${DEVLOG_LIBBACKTRACE_FILE} DIRECTORY)
find_file(DEVLOG_LIBBACKTRACE_HEADER backtrace.h HINTS ${libbacktrace_folder}/include)
if(DEVLOG_LIBBACKTRACE AND DEVLOG_LIBBACKTRACE_FILE AND DEVLOG_LIBBACKTRACE_HEADER)
  target_compile_definitions(devlog_runtime PUBLIC LIBBACKTRACE_HEADER="${DEVLOG_LIBBACKTRACE_HEADER}")
  target_link_libraries(devlog_runtime PUBLIC ${DEVLOG_LIBBACKTRACE_FILE})
  target_link_options(devlog_runtime PUBLIC LINKER:--wrap=dl_iterate_phdr LINKER:--exclude-libs=libbacktrace.a)
else()
  message(STATUS "Without libbacktrace, native frames will have no files or lines")
endif()

function(devlog_add_library target version_script)
  add_library(${target} SHARED ${ARGN})
  target_link_libraries(${target} PRIVATE devlog_runtime PUBLIC devlog_headers)
  # nodelete keeps the library mapped after dlclose, since its threads and its exit handler still run. --as-needed drops
  # the C++ runtime, which the library's C++ code doesn't use.
  target_link_options(${target} PRIVATE LINKER:-z,nodelete LINKER:--as-needed LINKER:--version-script=${version_script})
  set_target_properties(${target} PROPERTIES LINK_DEPENDS ${version_script} LINKER_LANGUAGE C)
  devlog_strict(${target})
endfunction()

devlog_add_library(devlog ${CMAKE_CURRENT_SOURCE_DIR}/devlog.map linked.c)
add_library(devlog::devlog ALIAS devlog)
# Statements refer to no symbol of libdevlog.so. Without this option, --as-needed would drop the dependency from a
# user's shared library that has statements but calls no devlog function.
target_link_options(devlog INTERFACE
  "$<HOST_LINK:LINKER:--push-state$<COMMA>--no-as-needed$<COMMA>$<TARGET_LINKER_FILE:devlog::devlog>$<COMMA>--pop-state>")
set_target_properties(devlog PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 1)
