# The library that `devlog run` preloads: all of libdevlog.so, and wrappers around the driver. It has the soname of
# libdevlog.so, so a program that links devlog uses the preloaded copy and loads no second one.
devlog_find_sources(preload)
devlog_add_library(devlog_preload ${CMAKE_CURRENT_SOURCE_DIR}/preload.map ${preload_sources})
set_target_properties(devlog_preload PROPERTIES OUTPUT_NAME devlog-preload NO_SONAME ON
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/devlog)
target_link_options(devlog_preload PRIVATE LINKER:-soname,libdevlog.so.1 LINKER:-Bsymbolic-functions)

# glibc resolves RTLD_NEXT and RTLD_DEFAULT from its caller's return address, so the wrapper of dlsym must end in a tail
# call, even in a debug or sanitizer build.
set_source_files_properties(lookup.c PROPERTIES COMPILE_OPTIONS "-O2;-foptimize-sibling-calls;-fno-sanitize=all")
