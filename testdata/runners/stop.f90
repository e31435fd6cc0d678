program stop
  character(8) :: how
  call get_command_argument(1, how)
  if (how == "stop") error stop "diverged"
  if (how == "abort") call abort()
  if (how == "open") open(10, file="/no/such/file", status="old")
end program
