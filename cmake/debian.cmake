# The Debian package: `cmake -DCMAKE_INSTALL_PREFIX=/usr`, and then the target `package`.

# `cmake --install` leaves these out, since they lie outside its prefix.
install(FILES deploy/stencild.toml DESTINATION /etc/stencild COMPONENT service EXCLUDE_FROM_ALL)
install(FILES deploy/stencild.service DESTINATION /lib/systemd/system
  COMPONENT service EXCLUDE_FROM_ALL)

set(CPACK_GENERATOR DEB)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_COMPONENTS_ALL system service)
set(CPACK_COMPONENTS_GROUPING ALL_COMPONENTS_IN_ONE)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The stencild project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Compiles, caches and runs the stencils of weather models")
set(CPACK_PACKAGE_DESCRIPTION "The daemon, stencilctl, and the libraries for C++, C and Fortran.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS passwd)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "ca-certificates, libnetcdf19")
# For programs that use the C++ API.
set(CPACK_DEBIAN_PACKAGE_SUGGESTS
  "libabsl-dev, libdeflate-dev, libgrpc++-dev, libssl-dev, pkg-config, protobuf-compiler-grpc")
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA conffiles postinst prerm)
list(TRANSFORM CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA PREPEND ${PROJECT_SOURCE_DIR}/deploy/debian/)
include(CPack)
