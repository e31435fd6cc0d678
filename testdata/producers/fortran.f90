! Prints a backtrace and then faults, seven calls deep.
module chain
  implicit none
  integer, volatile :: steps
  integer, pointer, volatile :: nowhere => null()
contains
  subroutine poke()
    nowhere = 1 ! @f_poke_faults
    steps = 1
  end subroutine

  subroutine fail()
    if (command_argument_count() > 0) then
      call backtrace() ! @f_fail_calls_backtrace
      steps = 2
      stop
    end if
    call poke() ! @f_fail_calls_poke
    steps = 3
  end subroutine

  subroutine parse()
    call check() ! @f_parse_calls_check
    steps = 5
  contains
    subroutine check()
      call fail() ! @f_check_calls_fail
      steps = 4
    end subroutine
  end subroutine

  subroutine load()
    call parse() ! @f_load_calls_parse
    steps = 6
  end subroutine

  subroutine work()
    call load() ! @f_work_calls_load
    steps = 7
  end subroutine
end module

program demo
  use chain ! @f_generated_main
  call work() ! @f_demo_calls_work
  steps = 8
end program
