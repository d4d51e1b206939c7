! Uses stencild from Fortran: runs one step of the heat equation on a field with one hot point. Run
! it in this folder, where it finds diffuse.stencil.
program from_fortran
  use, intrinsic :: iso_fortran_env, only: real64
  use stencild, only: stencil
  implicit none

  ! The stencil sees each array with its Fortran bounds, so `next` needs no halo.
  real(real64), target :: now(0:5, 0:4), next(4, 3)
  type(stencil) :: diffuse

  now = 0
  now(3, 2) = 8

  call diffuse%load("diffuse.stencil")
  call diffuse%bind("now", now)
  call diffuse%bind("next", next)
  call diffuse%set("rate", 0.125_real64)
  call diffuse%run()
  call diffuse%free()

  print "(4f4.1)", next
end program
