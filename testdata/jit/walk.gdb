# Prints return addresses as backtrace_symbols would. gdb's own unwinder
# loses its way in V8's frames, so this follows the frame pointers.
set disable-randomization off
run
set $frame = (unsigned long *) $rbp
set $left = 16
while $left-- > 0
  printf "[0x%lx]\n", $frame[1]
  set $frame = (unsigned long *) $frame[0]
end
# Node never sees the SIGTRAP, so it ends normally and flushes its dump.
continue
