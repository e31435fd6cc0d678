//! The log formats: one small file each, and one line in `all`.

mod debuggers;
mod fatal;
mod libraries;
mod own;
mod runners;
mod runtimes;
mod sanitizers;
mod servers;
mod systems;

pub use self::own::addresses::ONE_SHOT;
pub use self::own::pattern::Pattern;

pub use self::systems::maps::mapping;
use crate::log::parse::LogFormat;
use crate::model::frame::Frame;

/// Every format, the more particular before those that would match its lines too.
///
/// `query` gives the frame for a line that is only an address, if that is to be answered.
pub fn all<'a>(
    patterns: &'a [Pattern],
    query: impl Fn(u64) -> Option<Frame> + Clone + 'a,
) -> Vec<Box<dyn LogFormat + 'a>> {
    vec![
        Box::new(own::source_block::SourceBlock),
        Box::<runners::test_runners::TestRunners>::default(),
        Box::new(own::pattern::Patterns::new(patterns)),
        // The strings of a JSON report may hold any other format.
        Box::<systems::apple_ips::AppleIps>::default(),
        Box::<runtimes::hotspot::Hotspot>::default(),
        Box::<runtimes::harmony::Harmony>::default(),
        Box::<sanitizers::markup::Markup>::default(),
        Box::<runtimes::pytorch::Pytorch>::default(),
        Box::<debuggers::lldb::Lldb>::default(),
        Box::<systems::android::Android>::default(),
        Box::<sanitizers::valgrind::Valgrind>::default(),
        Box::new(own::dump::DumpedStacks),
        // These eight all write `#N 0x…`.
        Box::<libraries::cpptrace::Cpptrace>::default(),
        Box::<servers::mysql::Mysql>::default(),
        Box::<debuggers::eu_stack::EuStack>::default(),
        Box::<systems::systemd::Systemd>::default(),
        Box::<debuggers::gdb::Gdb>::default(),
        Box::<runtimes::gfortran::Gfortran>::default(),
        Box::<libraries::llvm::Llvm>::default(),
        Box::new(sanitizers::sanitizer::Sanitizer),
        Box::<runtimes::rust::Rust>::default(),
        Box::<libraries::glog::Glog>::default(),
        Box::<systems::kernel::Kernel>::default(),
        Box::<systems::segfault::Segfault>::default(),
        Box::<sanitizers::device_sanitizer::DeviceSanitizer>::default(),
        Box::<sanitizers::sanitizer_report::SanitizerReport>::default(),
        Box::new(runtimes::iree::Iree),
        Box::new(libraries::llvm_windows::LlvmWindows),
        Box::<systems::apple::Apple>::default(),
        Box::<systems::windows_event::WindowsEvent>::default(),
        Box::<debuggers::windows::Windows>::default(),
        Box::new(libraries::backward::Backward),
        Box::new(libraries::boost::Boost),
        Box::new(debuggers::perf::Perf),
        Box::<runtimes::python::Python>::default(),
        Box::new(runtimes::node::Node),
        Box::new(debuggers::strace::Strace),
        Box::<servers::redis::Redis>::default(),
        Box::<runtimes::ruby::Ruby>::default(),
        Box::<servers::ceph::Ceph>::default(),
        Box::<servers::open_mpi::OpenMpi>::default(),
        Box::<servers::xorg::Xorg>::default(),
        Box::new(libraries::backtrace_symbols::BacktraceSymbols),
        Box::new(debuggers::gdb_maps::GdbMaps),
        Box::new(systems::maps::Maps),
        Box::new(own::addresses::Addresses(query)),
        Box::<runners::catch2::Catch2>::default(),
        Box::<runtimes::go::Go>::default(),
        Box::<fatal::Fatal>::default(),
        Box::new(systems::registers::Registers),
        Box::new(own::preface::Preface),
    ]
}
