# What is installed and packaged. Every path in the result is relative, so the tree can be moved.
include(CMakePackageConfigHelpers)

install(TARGETS devlog_cli)
install(FILES docs/devlog.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/devlog)

if(DEVLOG_LIBRARY)
  set_target_properties(devlog_headers PROPERTIES EXPORT_NAME headers)
  install(DIRECTORY devlog TYPE INCLUDE)
  install(TARGETS devlog devlog_headers EXPORT devlog)
  # The preloaded library has the soname of libdevlog.so, so it goes where ldconfig doesn't look.
  install(TARGETS devlog_preload LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/devlog)

  # The targets depend on no other package, so their export is the whole configuration.
  set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/devlog)
  install(EXPORT devlog NAMESPACE devlog:: FILE devlog-config.cmake DESTINATION ${package_dir})
  write_basic_package_version_file(devlog-config-version.cmake COMPATIBILITY SameMajorVersion)
  install(FILES ${PROJECT_BINARY_DIR}/devlog-config-version.cmake DESTINATION ${package_dir})

  file(RELATIVE_PATH pc_to_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  configure_file(cmake/devlog.pc.in devlog.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/devlog.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endif()

# CPack is left alone when devlog is embedded, since the project around it may make packages of its own.
if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ DEB)
  set(CPACK_PACKAGE_VENDOR "The devlog authors")
  set(CPACK_PACKAGE_CONTACT ${CPACK_PACKAGE_VENDOR})
  set(CPACK_PACKAGE_DESCRIPTION "Kernels log into a ring that outlives a fault, a hang or a kill.")
  set(CPACK_PACKAGE_FILE_NAME devlog-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
  set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
  set(CPACK_STRIP_FILES ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
  set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
  include(CPack)
endif()
