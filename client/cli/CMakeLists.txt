find_package(CLI11 CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)

if(STENCILD_NETCDF)
  # netCDF's own CMake package would link every library that netCDF-C itself needs.
  find_package(PkgConfig REQUIRED)
  pkg_check_modules(netcdf REQUIRED IMPORTED_TARGET GLOBAL netcdf)
  set(netcdf_library PkgConfig::netcdf)
  set(netcdf_sources netcdf/classic_size.cc netcdf/dataset.cc netcdf/grids.cc netcdf/read.cc
                     netcdf/write.cc)
else()
  set(netcdf_sources netcdf/absent.cc)
endif()

stencild_library(file_arguments
  SOURCES argument_flags.cc dimension_aliases.cc file_arguments.cc file_spec.cc npy.cc
          output_files.cc results.cc ${netcdf_sources}
  PUBLIC stencild::ir
  PRIVATE stencild::elements absl::random_random absl::str_format ${netcdf_library})

stencild_executable(stencilctl
  SOURCES commands.cc interruption.cc job_commands.cc local_run.cc main.cc progress_bar.cc
          remote_run.cc report.cc
  LINK stencild::client stencild::elements stencild::file_arguments CLI11::CLI11
       nlohmann_json::nlohmann_json)
