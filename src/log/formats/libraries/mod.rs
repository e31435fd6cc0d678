//! Libraries that a program calls to print its own stack.

pub mod backtrace_symbols;
pub mod backward;
pub mod boost;
pub mod cpptrace;
pub mod glog;
pub mod llvm;
pub mod llvm_windows;
