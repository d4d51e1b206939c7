# What `cmake --install` and the Debian package hold. client/python installs the wheel's files.

include(CMakePackageConfigHelpers)

set(component COMPONENT system)
set(share ${CMAKE_INSTALL_DATADIR}/stencild)
set(headers ${CMAKE_INSTALL_INCLUDEDIR}/stencild)
set(package ${CMAKE_INSTALL_LIBDIR}/cmake/stencild)

install(TARGETS stencilctl ${component})
if(STENCILD_DAEMON)
  install(TARGETS stencild ${component})
endif()
install(DIRECTORY proto/stencild DESTINATION ${share}/proto ${component})
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR} RENAME copyright ${component})

install(TARGETS stencild_c EXPORT c ${component})
install(FILES client/c/stencild.h TYPE INCLUDE ${component})
install(FILES client/c/stencild.f90 DESTINATION ${share} ${component})

set(libraries base client connection elements ir proto reference runtime service)
list(TRANSFORM libraries PREPEND stencild_)
install(TARGETS ${libraries} EXPORT cxx
  ARCHIVE DESTINATION ${CMAKE_INSTALL_LIBDIR}/stencild ${component}
  INCLUDES DESTINATION ${headers})
# The public headers, and those that they include.
foreach(header IN ITEMS
    base/array.h base/interval.h base/operator.h base/scalar.h base/signature.h base/stream.h
    client/buffer.h client/connection.h client/job.h client/jobs.h client/stencil.h
    ir/builder.h ir/dimension_set.h ir/node.h ir/parser.h ir/printer.h ir/program.h)
  cmake_path(GET header PARENT_PATH folder)
  install(FILES ${header} DESTINATION ${headers}/${folder} ${component})
endforeach()

foreach(set IN ITEMS c cxx)
  install(EXPORT ${set} NAMESPACE stencild:: DESTINATION ${package} FILE ${set}-targets.cmake
    ${component})
endforeach()
configure_package_config_file(cmake/stencild-config.cmake.in stencild-config.cmake
  INSTALL_DESTINATION ${package} PATH_VARS CMAKE_INSTALL_DATADIR)
write_basic_package_version_file(stencild-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/stencild-config.cmake
              ${PROJECT_BINARY_DIR}/stencild-config-version.cmake
  DESTINATION ${package} ${component})
