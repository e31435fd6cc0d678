//! Kernels, and the crash reporters of operating systems.

pub mod android;
pub mod apple;
pub mod apple_ips;
pub mod kernel;
pub mod maps;
pub mod segfault;
pub mod systemd;
pub mod windows_event;
