set(own_kernels ${CMAKE_CURRENT_BINARY_DIR}/own_kernels.fatbin)
add_custom_command(OUTPUT ${own_kernels}
  COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} -fatbin -arch=all-major -Wno-deprecated-gpu-targets
          -ccbin ${CMAKE_CXX_COMPILER} -allow-unsupported-compiler
          -o ${own_kernels} ${CMAKE_CURRENT_SOURCE_DIR}/../cuda/own_kernels.cu
  DEPENDS ../cuda/own_kernels.cu ../cuda/own_kernels.h)
set_source_files_properties(../context/setup.c PROPERTIES
  OBJECT_DEPENDS ${own_kernels} COMPILE_DEFINITIONS OWN_KERNELS_PATH="${own_kernels}")

# The linked library and the preloaded one are both made of these.
file(GLOB runtime_sources CONFIGURE_DEPENDS ../cuda/*.c ../context/*.c ../journal/*.c ../drain/*.c *.c *.cpp)
list(FILTER runtime_sources EXCLUDE REGEX "/linked\\.c$")
add_library(devlog_runtime OBJECT ${runtime_sources})
target_include_directories(devlog_runtime SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})
target_compile_options(devlog_runtime PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:-fno-exceptions;-fno-rtti>")
target_link_libraries(devlog_runtime PUBLIC devlog_core ${CMAKE_DL_LIBS})
devlog_strict(devlog_runtime)

function(devlog_add_library target version_script)
  add_library(${target} SHARED ${ARGN})
  target_link_libraries(${target} PRIVATE devlog_runtime PUBLIC devlog_headers)
  # Its threads and exit handler outlive any dlclose. The one C++ file needs no C++ runtime.
  target_link_options(${target} PRIVATE LINKER:-z,nodelete LINKER:--as-needed LINKER:--version-script=${version_script})
  set_target_properties(${target} PROPERTIES LINK_DEPENDS ${version_script} LINKER_LANGUAGE C)
  devlog_strict(${target})
endfunction()

devlog_add_library(devlog ${CMAKE_CURRENT_SOURCE_DIR}/devlog.map linked.c)
add_library(devlog::devlog ALIAS devlog)
# Statements name no symbol of the library, so --as-needed would drop it from a shared library that has only those.
target_link_options(devlog INTERFACE
  "$<HOST_LINK:LINKER:--push-state$<COMMA>--no-as-needed$<COMMA>$<TARGET_LINKER_FILE:devlog::devlog>$<COMMA>--pop-state>")
set_target_properties(devlog PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 1)
