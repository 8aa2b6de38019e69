module solver
contains
  subroutine relax(x)
    real :: x
    x = x / 2
  end subroutine
end module

subroutine outside(x)
  real :: x
  x = x + 1
end subroutine

program heat
  use solver
  use stave
  real :: x = 1
  character(20) :: padded = 'sweep'
  call stave_phase_begin('solve')
  call stave_region_begin(padded)
  call relax(x)
  call stave_value('residual', 0.25d0)
  call stave_region_end('sweep')
  call stave_phase_end('solve')
  call outside(x)
  call inner()
  call stave_recording_off()
  call outside(x)
  print '(L1)', stave_is_recording()
  call stave_recording_on()
  print '(L1)', stave_is_recording()
contains
  subroutine inner()
    call relax(x)
  end subroutine
end program
