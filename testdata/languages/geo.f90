module geo
  implicit none
  integer, volatile :: steps
  interface
    subroutine print_trace() bind(c)
    end subroutine
  end interface
contains
  subroutine boom()
    call inner() ! @fortran_boom
    steps = 1
  contains
    subroutine inner()
      call print_trace() ! @fortran_inner
      call backtrace() ! @fortran_backtrace
      steps = 2
    end subroutine
  end subroutine
end module

subroutine survey()
  use geo
  call boom() ! @fortran_survey
  steps = 3
end subroutine

program atlas
  use geo
  call survey() ! @fortran_program
  steps = 4
end program
