//! Debuggers, tracers and profilers, which look at a program from outside.

pub mod eu_stack;
pub mod gdb;
pub mod gdb_maps;
pub mod lldb;
pub mod perf;
pub mod stack_walker;
pub mod strace;
pub mod windows;
