! Solves the heat equation on a plate whose rows are divided unevenly among the MPI ranks. Each rank
! uses global indices, so the ranks' arrays all have different bounds. They still share the same two
! binaries, one for each stencil. Run it in this folder.
program heat_mpi
  use, intrinsic :: iso_fortran_env, only: real64
  use mpi_f08
  use stencild, only: stencil
  implicit none

  integer, parameter :: width = 50, steps = 20
  real(real64), parameter :: rate = 0.125_real64
  real(real64), allocatable, target :: now(:, :), next(:, :)
  real(real64), target :: own_heat
  real(real64) :: all_heat, expected
  type(stencil) :: diffuse, heat
  integer :: rank, ranks, first, last, step

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)
  first = rows_before(rank) + 1
  last = rows_before(rank + 1)
  allocate (now(0:width + 1, first - 1:last + 1), next(width, first:last), source=0.0_real64)
  now(1:width, first:last) = 1

  call diffuse%load("diffuse.stencil")
  call diffuse%bind("now", now)
  call diffuse%bind("next", next)
  call diffuse%set("rate", rate)
  do step = 1, steps
    call exchange_halo()
    call diffuse%run()
    now(1:width, first:last) = next
  end do

  call heat%load("heat.stencil")
  call heat%bind("f", now)
  call heat%bind("total", own_heat)
  call heat%run()
  print "(a, i0, a, i0, a, i0)", "rank ", rank, " has the rows ", first, " to ", last
  call MPI_Reduce(own_heat, all_heat, 1, MPI_DOUBLE_PRECISION, MPI_SUM, 0, MPI_COMM_WORLD)
  if (rank == 0) then
    expected = heat_without_stencild(rows_before(ranks))
    print "(a, f0.6, a, f0.6)", "heat: ", all_heat, ", and in plain Fortran: ", expected
    if (abs(all_heat - expected) > 1e-12_real64 * expected) error stop "the two differ"
  end if

  call diffuse%free()
  call heat%free()
  call MPI_Finalize()

contains

  ! Returns the number of rows that the ranks below r own. Rank r owns 5 + r rows.
  pure integer function rows_before(r)
    integer, intent(in) :: r
    rows_before = 5 * r + r * (r - 1) / 2
  end function

  ! Exchanges halo rows with the neighbouring ranks. The halo at the plate's outer edges stays at
  ! zero.
  subroutine exchange_halo()
    integer :: below, above
    below = merge(rank - 1, MPI_PROC_NULL, rank > 0)
    above = merge(rank + 1, MPI_PROC_NULL, rank < ranks - 1)
    call pass_row(last, above, first - 1, below)
    call pass_row(first, below, last + 1, above)
  end subroutine

  subroutine pass_row(sent, receiver, received, sender)
    integer, intent(in) :: sent, receiver, received, sender
    call MPI_Sendrecv(now(:, sent), width + 2, MPI_DOUBLE_PRECISION, receiver, 0, &
                      now(:, received), width + 2, MPI_DOUBLE_PRECISION, sender, 0, &
                      MPI_COMM_WORLD, MPI_STATUS_IGNORE)
  end subroutine

  pure real(real64) function heat_without_stencild(rows)
    integer, intent(in) :: rows
    real(real64) :: plate(0:width + 1, 0:rows + 1)
    integer :: i
    plate = 0
    plate(1:width, 1:rows) = 1
    do i = 1, steps
      plate(1:width, 1:rows) = (1 - 4 * rate) * plate(1:width, 1:rows) &
          + rate * (plate(2:, 1:rows) + plate(:width - 1, 1:rows) &
                    + plate(1:width, 2:) + plate(1:width, :rows - 1))
    end do
    heat_without_stencild = sum(plate)
  end function

end program
