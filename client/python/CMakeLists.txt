find_package(Python 3.12 REQUIRED COMPONENTS Interpreter Development.Module)
# The stable ABI lets one wheel serve every Python from 3.12 on. nanobind uses it only if this target
# exists, which Debian 12's CMake is too old to define. On Linux it has nothing to link.
if(NOT TARGET Python::SABIModule)
  add_library(Python::SABIModule INTERFACE IMPORTED)
endif()
execute_process(
  COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE
  COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(_native STABLE_ABI NOMINSIZE NB_SUPPRESS_WARNINGS
  native/arguments.cc native/builder.cc native/call.cc native/daemon.cc native/errors.cc
  native/gil.cc native/gpu_arrays.cc native/grid_call.cc native/hidden_state.cc native/jobs.cc
  native/module.cc native/profile.cc native/recording.cc native/scalars.cc native/table_ids.cc)
target_link_libraries(_native PRIVATE stencild::client stencild::explain)
# Another extension in the process may have its own build of these static libraries.
target_link_options(_native PRIVATE LINKER:--exclude-libs,ALL)
stencild_configure(_native)

# The build tree holds the package too, made of links so that an edit needs no install.
set(package ${PROJECT_BINARY_DIR}/python/stencild)
set_target_properties(_native PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
file(MAKE_DIRECTORY ${package})
# Python would prefer a module that an earlier build made for one version alone.
file(REMOVE ${package}/_native.${Python_SOABI}.so)
file(GLOB sources CONFIGURE_DEPENDS
  stencild/*.py* stencild/py.typed stencild/cartesian stencild/gt4py stencild/jobs)
foreach(source IN LISTS sources)
  cmake_path(GET source FILENAME name)
  file(CREATE_LINK ${source} ${package}/${name} SYMBOLIC)
endforeach()
add_custom_target(stencild_python DEPENDS _native)

# The client looks for the daemon in the package, since an environment that is not activated has no
# folder on PATH.
if(STENCILD_DAEMON)
  add_dependencies(stencild_python stencild stencilctl)
  file(MAKE_DIRECTORY ${package}/bin)
  file(CREATE_LINK ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/stencild ${package}/bin/stencild SYMBOLIC)
endif()

# In a wheel, the package's folder is the prefix for cmake/install.cmake.
if(SKBUILD)
  install(TARGETS _native LIBRARY DESTINATION . COMPONENT python)
  foreach(program IN ITEMS stencild stencilctl)
    if(TARGET ${program})
      install(PROGRAMS launcher.py DESTINATION ${SKBUILD_SCRIPTS_DIR} RENAME ${program} COMPONENT python)
    endif()
  endforeach()
endif()
