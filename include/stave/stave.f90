! Stave's user API for Fortran; stave.h describes the calls. The module holds only interfaces, so
! a compiler other than the one that built Stave needs just to compile this file once.
module stave
  implicit none
  interface
    subroutine stave_region_begin(name)
      character(*), intent(in) :: name
    end subroutine
    subroutine stave_region_end(name)
      character(*), intent(in) :: name
    end subroutine
    subroutine stave_phase_begin(name)
      character(*), intent(in) :: name
    end subroutine
    subroutine stave_phase_end(name)
      character(*), intent(in) :: name
    end subroutine
    subroutine stave_value(name, value)
      character(*), intent(in) :: name
      double precision, intent(in) :: value
    end subroutine
    subroutine stave_recording_on()
    end subroutine
    subroutine stave_recording_off()
    end subroutine
    logical function stave_is_recording()
    end function
  end interface
end module
