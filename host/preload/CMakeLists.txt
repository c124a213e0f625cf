devlog_find_sources(preload)

# These files replace symbols of libc or of the driver, so they go only into the preloaded library.
set(interposers ${preload_sources})
list(FILTER interposers INCLUDE REGEX "/(exports|lookup|process_exit)\\.c$")
list(REMOVE_ITEM preload_sources ${interposers})

# The wrappers of the driver's functions. A target that links them must link devlog_runtime too.
add_library(devlog_wrappers OBJECT ${preload_sources})
target_link_libraries(devlog_wrappers PUBLIC devlog_runtime)
devlog_strict(devlog_wrappers)

# The library that `devlog run` preloads: all of libdevlog.so, and wrappers around the driver. It has the soname of
# libdevlog.so, so a program that links devlog uses the preloaded copy and loads no second one.
devlog_add_library(devlog_preload ${CMAKE_CURRENT_SOURCE_DIR}/preload.map ${interposers})
set_target_properties(devlog_preload PROPERTIES OUTPUT_NAME devlog-preload NO_SONAME ON
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/devlog)
target_link_options(devlog_preload PRIVATE LINKER:-soname,libdevlog.so.1 LINKER:-Bsymbolic-functions)

foreach(library devlog devlog_preload)
  target_link_libraries(${library} PRIVATE devlog_wrappers)
endforeach()

# glibc resolves RTLD_NEXT and RTLD_DEFAULT from its caller's return address, so the wrapper of dlsym must end in a tail
# call, even in a debug or sanitizer build.
set_source_files_properties(lookup.c PROPERTIES COMPILE_OPTIONS "-O2;-foptimize-sibling-calls;-fno-sanitize=all")
