! A Fortran 2018 module for the C API of stencild.h. Compile this file with your program, and link
! with -lstencild. docs/guides/embedding.md has an example.
!
! A procedure that can fail takes an optional `stat`, which receives 0 or an error code. If `stat`
! is absent, a failure stops the program with the error's message.
module stencild
  use, intrinsic :: iso_c_binding
  implicit none
  private
  public :: stencild_error

  integer(c_int), parameter :: i32 = 4, i64 = 5, f32 = 10, f64 = 11, horizontal = 2

  type, public :: stencil
    private
    type(c_ptr) :: handle = c_null_ptr
  contains
    procedure :: load, run, free => release
    generic :: set => set_i32, set_i64, set_f32, set_f64
    generic :: bind => bind_i32, bind_i64, bind_f32, bind_f64
    procedure, private :: set_i32, set_i64, set_f32, set_f64
    procedure, private :: bind_i32, bind_i64, bind_f32, bind_f64
  end type

  type, bind(c) :: axis
    integer(c_int64_t) :: start, size, stride
  end type

  interface
    integer(c_int) function c_load(path, backend, layout, real_type, handle) &
        bind(c, name="stencild_load_real")
      import
      character(kind=c_char), intent(in) :: path(*), backend(*)
      integer(c_int), value :: layout, real_type
      type(c_ptr), intent(out) :: handle
    end function

    integer(c_int) function c_set(handle, name, type, number) bind(c, name="stencild_set")
      import
      type(c_ptr), value :: handle
      character(kind=c_char), intent(in) :: name(*)
      integer(c_int), value :: type
      type(*), intent(in) :: number
    end function

    integer(c_int) function c_bind(handle, name, type, data, rank, axes) &
        bind(c, name="stencild_bind")
      import
      type(c_ptr), value :: handle, data
      character(kind=c_char), intent(in) :: name(*)
      integer(c_int), value :: type, rank
      type(axis), intent(in) :: axes(*)
    end function

    integer(c_int) function c_run(handle, stream) bind(c, name="stencild_run")
      import
      type(c_ptr), value :: handle, stream
    end function

    subroutine c_free(handle) bind(c, name="stencild_free")
      import
      type(c_ptr), value :: handle
    end subroutine

    type(c_ptr) function c_error() bind(c, name="stencild_error")
      import
    end function

    integer(c_size_t) function c_strlen(text) bind(c, name="strlen")
      import
      type(c_ptr), value :: text
    end function
  end interface

contains

  ! Loads a .stencil file. The daemon compiles it for this CPU and for Fortran's array layout, or
  ! finds it in its cache. `kind` is that of the file's type `real`, and is c_double by default.
  subroutine load(self, path, stat, kind)
    class(stencil), intent(inout) :: self
    character(*), intent(in) :: path
    integer, intent(out), optional :: stat
    integer, intent(in), optional :: kind
    integer(c_int) :: real_type
    real_type = f64
    ! The library refuses 0, which stands for any other kind.
    if (present(kind)) real_type = merge(f32, merge(f64, 0, kind == c_double), kind == c_float)
    call self%free()
    call check(c_load(terminated(path), terminated("cpu"), horizontal, real_type, self%handle), stat)
  end subroutine

  ! Runs the stencil with the arguments that were most recently set and bound.
  subroutine run(self, stat)
    class(stencil), intent(inout) :: self
    integer, intent(out), optional :: stat
    call check(c_run(self%handle, c_null_ptr), stat)
  end subroutine

  subroutine release(self)
    class(stencil), intent(inout) :: self
    call c_free(self%handle)
    self%handle = c_null_ptr
  end subroutine

  ! Returns the message of this thread's most recent failure.
  function stencild_error() result(message)
    character(:), allocatable :: message
    character(kind=c_char), pointer :: letters(:)
    call c_f_pointer(c_error(), letters, [c_strlen(c_error())])
    message = transfer(letters, repeat(" ", size(letters)))
  end function

  subroutine set_i32(self, name, number, stat)
    class(stencil), intent(inout) :: self
    character(*), intent(in) :: name
    integer(c_int32_t), intent(in) :: number
    integer, intent(out), optional :: stat
    call check(c_set(self%handle, terminated(name), i32, number), stat)
  end subroutine

  subroutine set_i64(self, name, number, stat)
    class(stencil), intent(inout) :: self
    character(*), intent(in) :: name
    integer(c_int64_t), intent(in) :: number
    integer, intent(out), optional :: stat
    call check(c_set(self%handle, terminated(name), i64, number), stat)
  end subroutine

  subroutine set_f32(self, name, number, stat)
    class(stencil), intent(inout) :: self
    character(*), intent(in) :: name
    real(c_float), intent(in) :: number
    integer, intent(out), optional :: stat
    call check(c_set(self%handle, terminated(name), f32, number), stat)
  end subroutine

  subroutine set_f64(self, name, number, stat)
    class(stencil), intent(inout) :: self
    character(*), intent(in) :: name
    real(c_double), intent(in) :: number
    integer, intent(out), optional :: stat
    call check(c_set(self%handle, terminated(name), f64, number), stat)
  end subroutine

  ! The bind procedures pass an array's own bounds to the stencil. The array must be contiguous, and
  ! must be a target or a pointer.
  subroutine bind_i32(self, name, array, stat)
    class(stencil), intent(inout) :: self
    character(*), intent(in) :: name
    integer(c_int32_t), pointer, intent(in) :: array(..)
    integer, intent(out), optional :: stat
    call bind_memory(self, name, i32, array, lbound(array, kind=c_int64_t), &
                     shape(array, kind=c_int64_t), stat)
  end subroutine

  subroutine bind_i64(self, name, array, stat)
    class(stencil), intent(inout) :: self
    character(*), intent(in) :: name
    integer(c_int64_t), pointer, intent(in) :: array(..)
    integer, intent(out), optional :: stat
    call bind_memory(self, name, i64, array, lbound(array, kind=c_int64_t), &
                     shape(array, kind=c_int64_t), stat)
  end subroutine

  subroutine bind_f32(self, name, array, stat)
    class(stencil), intent(inout) :: self
    character(*), intent(in) :: name
    real(c_float), pointer, intent(in) :: array(..)
    integer, intent(out), optional :: stat
    call bind_memory(self, name, f32, array, lbound(array, kind=c_int64_t), &
                     shape(array, kind=c_int64_t), stat)
  end subroutine

  subroutine bind_f64(self, name, array, stat)
    class(stencil), intent(inout) :: self
    character(*), intent(in) :: name
    real(c_double), pointer, intent(in) :: array(..)
    integer, intent(out), optional :: stat
    call bind_memory(self, name, f64, array, lbound(array, kind=c_int64_t), &
                     shape(array, kind=c_int64_t), stat)
  end subroutine

  subroutine bind_memory(self, name, type, data, starts, sizes, stat)
    class(stencil), intent(inout) :: self
    character(*), intent(in) :: name
    integer(c_int), intent(in) :: type
    type(*), target :: data(..)
    integer(c_int64_t), intent(in) :: starts(:), sizes(:)
    integer, intent(out), optional :: stat
    type(axis) :: axes(size(sizes))
    type(c_ptr) :: first
    integer :: i
    if (.not. is_contiguous(data)) error stop "stencild: '" // name // "' is not contiguous"
    axes = [(axis(starts(i), sizes(i), product(sizes(:i - 1))), i = 1, size(sizes))]
    first = c_null_ptr
    if (all(sizes > 0)) first = c_loc(data)
    call check(c_bind(self%handle, terminated(name), type, first, size(axes), axes), stat)
  end subroutine

  subroutine check(code, stat)
    integer(c_int), intent(in) :: code
    integer, intent(out), optional :: stat
    character(:), allocatable :: message
    if (present(stat)) then
      stat = code
    else if (code /= 0) then
      message = "stencild: " // stencild_error()
      error stop message
    end if
  end subroutine

  pure function terminated(text)
    character(*), intent(in) :: text
    character(len_trim(text) + 1, kind=c_char) :: terminated
    terminated = trim(text) // c_null_char
  end function

end module
