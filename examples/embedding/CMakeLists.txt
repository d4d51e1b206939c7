# A project of its own, which uses an installed stencild from C++, C and Fortran.
cmake_minimum_required(VERSION 3.25)
project(stencild_embedding LANGUAGES C CXX Fortran)

find_package(stencild 0.1 REQUIRED)

# The wheel has no C++ API.
if(stencild_client_FOUND)
  add_executable(from_cpp from_cpp.cc)
  target_link_libraries(from_cpp PRIVATE stencild::client)
endif()

add_executable(from_c from_c.c)
target_link_libraries(from_c PRIVATE stencild::c)

add_library(stencild_fortran STATIC ${stencild_FORTRAN_MODULE})
target_link_libraries(stencild_fortran PUBLIC stencild::c)

add_executable(from_fortran from_fortran.f90)
target_link_libraries(from_fortran PRIVATE stencild_fortran)

find_package(MPI COMPONENTS Fortran)
if(MPI_FOUND)
  add_executable(heat_mpi heat_mpi.f90)
  target_link_libraries(heat_mpi PRIVATE stencild_fortran MPI::MPI_Fortran)
endif()
