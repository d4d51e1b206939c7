find_package(CLI11 CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)

stencild_library(file_arguments
  SOURCES files/argument_flags.cc files/dimension_aliases.cc files/file_arguments.cc
          files/file_spec.cc files/npy.cc files/output_files.cc files/results.cc
  PUBLIC stencild::ir
  PRIVATE stencild::elements absl::random_random absl::str_format ${CMAKE_DL_LIBS})

if(STENCILD_NETCDF)
  # netCDF-C is loaded at run time and not linked, so the build needs only its header and its path.
  find_path(NETCDF_HEADERS netcdf.h REQUIRED)
  find_library(NETCDF_LIBRARY netcdf REQUIRED)
  file(REAL_PATH ${NETCDF_LIBRARY} versioned_library)
  set_source_files_properties(netcdf/library.cc PROPERTIES
    COMPILE_DEFINITIONS STENCILD_NETCDF_LIBRARY="${versioned_library}")
  target_include_directories(stencild_file_arguments SYSTEM PRIVATE ${NETCDF_HEADERS})
  target_sources(stencild_file_arguments PRIVATE
    netcdf/classic_size.cc netcdf/dataset.cc netcdf/define.cc netcdf/elements.cc netcdf/grids.cc
    netcdf/inheritance.cc netcdf/library.cc netcdf/read.cc netcdf/read_metadata.cc
    netcdf/record_axes.cc netcdf/stamp.cc netcdf/write.cc)
else()
  target_sources(stencild_file_arguments PRIVATE netcdf/absent.cc)
endif()

stencild_executable(stencilctl
  SOURCES cache_commands.cc cache_compile.cc cache_file.cc commands.cc doctor.cc front_end_records.cc
          interruption.cc job_commands.cc main.cc report.cc run/device_choice.cc run/local_run.cc
          run/progress_bar.cc run/recovery.cc run/remote_run.cc
  LINK stencild::client stencild::elements stencild::explain stencild::file_arguments
       stencild::rpc CLI11::CLI11 absl::random_random nlohmann_json::nlohmann_json)
