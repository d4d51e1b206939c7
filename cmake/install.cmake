# What `cmake --install` and the Debian package hold. A wheel holds all of it but the C++ API, whose
# libraries would need the same Abseil, gRPC and Protobuf as they were built with.

include(CMakePackageConfigHelpers)

set(component COMPONENT system)
set(share ${CMAKE_INSTALL_DATADIR}/stencild)
set(package ${CMAKE_INSTALL_LIBDIR}/cmake/stencild)

configure_package_config_file(cmake/stencild-config.cmake.in stencild-config.cmake
  INSTALL_DESTINATION ${package} PATH_VARS CMAKE_INSTALL_DATADIR)
write_basic_package_version_file(stencild-config-version.cmake COMPATIBILITY AnyNewerVersion)

function(stencild_install_programs_and_c_api name)
  set(component COMPONENT ${name})
  install(TARGETS stencilctl ${component})
  if(STENCILD_DAEMON)
    install(TARGETS stencild ${component})
  endif()
  install(DIRECTORY proto/stencild DESTINATION ${share}/proto ${component})
  install(TARGETS stencild_c ${component})
  install(FILES client/c/stencild.h TYPE INCLUDE ${component})
  install(FILES client/c/stencild.f90 DESTINATION ${share} ${component})
  install(EXPORT c NAMESPACE stencild:: DESTINATION ${package} FILE c-targets.cmake ${component})
  install(FILES ${PROJECT_BINARY_DIR}/stencild-config.cmake
                ${PROJECT_BINARY_DIR}/stencild-config-version.cmake
    DESTINATION ${package} ${component})
endfunction()

install(TARGETS stencild_c EXPORT c ${component})
stencild_install_programs_and_c_api(system)
if(SKBUILD)
  stencild_install_programs_and_c_api(python)
endif()
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR} RENAME copyright ${component})

# The public C++ headers include each other by relative paths, so they work from either of the two
# include paths below. Programs for release 0.1.0 that do not use CMake have -I include/stencild.
install(DIRECTORY include/stencild TYPE INCLUDE ${component})

# Release 0.1.0 spelled its headers without "stencild/". These forward to today's. The list is
# complete, so no later header lands at the top of a user's include path.
set(forwarding ${CMAKE_INSTALL_INCLUDEDIR}/stencild-0.1)
foreach(header IN ITEMS
    base/array.h base/interval.h base/operator.h base/scalar.h base/signature.h base/stream.h
    client/buffer.h client/connection.h client/job.h client/jobs.h client/stencil.h
    ir/builder.h ir/dimension_set.h ir/node.h ir/parser.h ir/printer.h ir/program.h)
  file(CONFIGURE OUTPUT forwarding/${header} CONTENT "#include <stencild/${header}>\n")
endforeach()
install(DIRECTORY ${PROJECT_BINARY_DIR}/forwarding/ DESTINATION ${forwarding} ${component})

set(libraries base client connection elements ir kernel_summary profile proto reference rpc runtime service)
list(TRANSFORM libraries PREPEND stencild_)
install(TARGETS ${libraries} EXPORT cxx
  ARCHIVE DESTINATION ${CMAKE_INSTALL_LIBDIR}/stencild ${component}
  INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR} ${forwarding})
install(EXPORT cxx NAMESPACE stencild:: DESTINATION ${package} FILE cxx-targets.cmake ${component})
