# The `devlog` command.
devlog_find_sources(command)
add_executable(devlog_cli ${command_sources})
set_target_properties(devlog_cli PROPERTIES OUTPUT_NAME devlog)
target_link_libraries(devlog_cli PRIVATE devlog_core)
devlog_strict(devlog_cli)

# An installed command finds the libraries and the headers by relative paths, so that the tree can be moved.
file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
file(RELATIVE_PATH bin_to_include ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
set_source_files_properties(locate.c PROPERTIES COMPILE_DEFINITIONS
  "BIN_TO_LIB=\"${bin_to_lib}\";BIN_TO_INCLUDE=\"${bin_to_include}\"")

# In the build tree the headers are still in the source tree. This file, beside the command, says where that is.
file(GENERATE OUTPUT $<TARGET_FILE_DIR:devlog_cli>/.devlog-source CONTENT "${PROJECT_SOURCE_DIR}")
