//! The log formats: one small file each, and one line in `all`.

mod addresses;
mod android;
mod apple;
mod apple_ips;
mod backtrace_symbols;
mod backward;
mod boost;
mod catch2;
mod ceph;
mod cpptrace;
mod device_sanitizer;
mod eu_stack;
mod fatal;
mod gdb;
mod gdb_maps;
mod gfortran;
mod glog;
mod go;
mod harmony;
mod hotspot;
mod iree;
mod kernel;
mod lldb;
mod llvm;
mod llvm_windows;
mod maps;
mod markup;
mod mysql;
mod node;
mod open_mpi;
mod pattern;
mod perf;
mod python;
mod pytorch;
mod redis;
mod ruby;
mod rust;
mod sanitizer;
mod sanitizer_report;
mod segfault;
mod source_block;
mod strace;
mod systemd;
mod test_runners;
mod valgrind;
mod windows;

pub use self::addresses::ONE_SHOT;
pub use self::maps::mapping;
pub use self::pattern::Pattern;
pub use self::source_block::MARK as SOURCE_MARK;
use crate::model::frame::Frame;
use crate::parse::LogFormat;
use crate::parse::prefix::PrefixKeys;

/// Every format, the more particular before those that would match its lines too.
///
/// `query` gives the frame for a line that is only an address, if that is to be answered.
pub fn all<'a>(
    patterns: &'a [Pattern],
    keys: &'a PrefixKeys,
    query: impl Fn(u64) -> Option<Frame> + Clone + 'a,
) -> Vec<Box<dyn LogFormat + 'a>> {
    vec![
        Box::new(source_block::SourceBlock),
        Box::<test_runners::TestRunners>::default(),
        Box::new(pattern::Patterns::new(patterns)),
        // The strings of a JSON report may hold any other format.
        Box::<apple_ips::AppleIps>::default(),
        Box::<hotspot::Hotspot>::default(),
        Box::<harmony::Harmony>::default(),
        Box::new(markup::Markup::new(keys)),
        Box::<pytorch::Pytorch>::default(),
        Box::<lldb::Lldb>::default(),
        Box::new(android::Android),
        Box::<valgrind::Valgrind>::default(),
        // These eight all write `#N 0x…`.
        Box::<cpptrace::Cpptrace>::default(),
        Box::<mysql::Mysql>::default(),
        Box::<eu_stack::EuStack>::default(),
        Box::<systemd::Systemd>::default(),
        Box::<gdb::Gdb>::default(),
        Box::<gfortran::Gfortran>::default(),
        Box::<llvm::Llvm>::default(),
        Box::new(sanitizer::Sanitizer),
        Box::<rust::Rust>::default(),
        Box::<glog::Glog>::default(),
        Box::<kernel::Kernel>::default(),
        Box::<segfault::Segfault>::default(),
        Box::<device_sanitizer::DeviceSanitizer>::default(),
        Box::<sanitizer_report::SanitizerReport>::default(),
        Box::new(iree::Iree),
        Box::new(llvm_windows::LlvmWindows),
        Box::<apple::Apple>::default(),
        Box::<windows::Windows>::default(),
        Box::new(backward::Backward),
        Box::new(boost::Boost),
        Box::new(perf::Perf),
        Box::new(python::Python),
        Box::new(node::Node),
        Box::new(strace::Strace),
        Box::<redis::Redis>::default(),
        Box::<ruby::Ruby>::default(),
        Box::<ceph::Ceph>::default(),
        Box::<open_mpi::OpenMpi>::default(),
        Box::new(backtrace_symbols::BacktraceSymbols),
        Box::new(gdb_maps::GdbMaps),
        Box::new(maps::Maps),
        Box::new(addresses::Addresses(query)),
        Box::<catch2::Catch2>::default(),
        Box::<go::Go>::default(),
        Box::new(fatal::Fatal),
    ]
}
