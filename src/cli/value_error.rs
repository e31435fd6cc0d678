//! Why the value of a flag is refused. clap prints it after the flag's name and the value.

#[derive(Debug, thiserror::Error)]
pub enum ValueError {
    #[error("expected two parts joined by =")]
    NoPair,
    #[error("expected a hex address, such as 0x55d0c41b2000")]
    NoAddress,
    #[error("expected x86, x86_64, arm, arm64, riscv32 or riscv64")]
    UnknownArch,
    #[error("expected a number that is not negative")]
    NoNumber,
    #[error("expected pairs of hex digits")]
    NoBuildId,
}
