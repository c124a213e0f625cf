# The whole library, with wrappers around the driver. It has the library's soname, so a program that links devlog gets
# this one copy when it is preloaded.
file(GLOB preload_sources CONFIGURE_DEPENDS *.c)
devlog_add_library(devlog_preload ${CMAKE_CURRENT_SOURCE_DIR}/preload.map ${preload_sources})
set_target_properties(devlog_preload PROPERTIES OUTPUT_NAME devlog-preload NO_SONAME ON
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/devlog)
target_link_options(devlog_preload PRIVATE LINKER:-soname,libdevlog.so.1 LINKER:-Bsymbolic-functions)

# dlsym must end in a tail call in every kind of build.
set_source_files_properties(lookup.c PROPERTIES COMPILE_OPTIONS "-O2;-foptimize-sibling-calls;-fno-sanitize=all")
