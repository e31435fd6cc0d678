//! Standing in for llvm-symbolizer, llvm-addr2line and GNU addr2line.

mod callers;
mod links;
mod peers;
mod platforms;
mod protocol;
mod trouble;
