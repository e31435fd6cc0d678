//! The crash handlers of servers and of MPI.

pub mod ceph;
pub mod mysql;
pub mod open_mpi;
pub mod redis;
pub mod xorg;
