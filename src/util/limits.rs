//! Every bound on untrusted input. `docs/limits.md` states them for users.

const KIB: usize = 1 << 10;
const MIB: usize = 1 << 20;

/// A longer line is copied out unread.
pub const LINE_BYTES: usize = MIB;
/// A longer trace is resolved in chunks of this many frames.
pub const HELD_FRAMES: usize = 4096;
/// Lines held behind a trace that is open or waits for its module map.
pub const HELD_LINES: u64 = 20_000;
/// Bytes held behind such a trace.
pub const HELD_BYTES: u64 = 16 * MIB as u64;
/// Processes followed at once; the one that was quiet for longest makes room.
pub const PROCESSES: usize = 256;
/// Modules that a log may announce for one process; the oldest makes room.
pub const ANNOUNCED_MODULES: usize = 4096;
/// Binaries and debug files kept open.
pub const OPEN_FILES: usize = 8192;
/// Binaries of the given folders that are tried for frames without a module. The rest of
/// `OPEN_FILES` stays free for the modules that frames do name.
pub const TRIED_BINARIES: usize = 6000;
/// No system opens a longer path, so a longer one is not worth remembering.
pub const PATH_BYTES: usize = 4096;
/// Entries read from the given folders.
pub const FOLDER_ENTRIES: usize = 4_000_000;
/// Modules that get a message of their own.
pub const MESSAGES: usize = 50;
/// Size of one debug section after inflating.
pub const INFLATED_BYTES: u64 = 16 << 30;
/// Above `ALWAYS_INFLATED_BYTES`, a section may claim this many times its stored size.
pub const INFLATION_RATIO: u64 = 200;
pub const ALWAYS_INFLATED_BYTES: u64 = 64 * MIB as u64;
/// Inlined frames at one address.
pub const INLINE_DEPTH: usize = 1024;
/// DWARF references followed to name one function.
pub const REFERENCE_HOPS: usize = 16;
/// A name or path from a binary is cut here; a name that would grow longer stays mangled.
pub const NAME_BYTES: usize = 64 * KIB;
/// The names that are copied out of one file, in which any number of entries can point at one long name.
pub const COPIED_NAME_BYTES: u64 = 256 * MIB as u64;
/// A name nested deeper stays mangled.
pub const NAME_NESTING: u32 = 192;
/// A larger class file is not read.
pub const CLASS_BYTES: usize = 4 * MIB;
/// A JIT map is copied into memory, and a larger one is refused.
pub const JIT_MAP_BYTES: u64 = 4 << 30;
/// Copies of one class that are compared; with more, its frames stay.
pub const CLASS_COPIES: usize = 64;
/// Tail calls examined between two frames.
pub const TAIL_CALLS: usize = 512;
/// Functions followed to see whether one can lead to another.
pub const FOLLOWED_FUNCTIONS: usize = 64;
/// Entries in each table of remembered names and answers.
pub const REMEMBERED: usize = 1 << 17;
/// Distinct crashes that a report lists; the rest are only counted.
pub const DISTINCT_CRASHES: usize = 2000;
/// Tests that are listed for one crash.
pub const REPORTED_TESTS: usize = 20;
/// The size of a baseline or of a file of flags.
pub const SETTINGS_BYTES: u64 = 4 * MIB as u64;
/// Frames of a stack that are kept for a report.
pub const REPORTED_FRAMES: usize = 64;
/// A name, path or headline is cut here in a report.
pub const REPORTED_BYTES: usize = 512;
/// A larger source file is not shown.
pub const SOURCE_BYTES: u64 = 16 * MIB as u64;
/// Fields of one record that can tell processes apart.
pub const LABELS: usize = 64;
/// How far the records after one are read, to see which of its fields do that.
pub const LOOK_AHEAD_BYTES: usize = 32 * KIB;
/// A compressed stream may ask for two to this power bytes of memory, as `zstd --long=31` does.
pub const WINDOW_BITS: u32 = if usize::BITS > 32 { 31 } else { 30 };
/// Lines of an unknown format that are judged together, and numbers in one of them.
pub const GUESSED_FRAMES: usize = 256;
/// A longer line is not looked at for an unknown format.
pub const GUESSED_LINE_BYTES: usize = 16 * KIB;
/// What is unpacked from one archive or compressed binary: so much, and so many times its own size.
pub const UNPACKED_BYTES: u64 = 256 * MIB as u64;
pub const UNPACKING_RATIO: u64 = 200;
/// Archives inside each other.
pub const ARCHIVE_DEPTH: usize = 5;
/// The members of one archive, with those of the archives in it, and the length of all their paths.
pub const MEMBERS: u64 = 1_000_000;
pub const MEMBER_PATH_BYTES: u64 = 256 * MIB as u64;
/// What is unpacked from the archives that only lie in the given folders, in all, and their number.
pub const SEARCHED_BYTES: u64 = 1 << 30;
pub const SEARCHED_ARCHIVES: usize = 200;
/// The binaries that are kept in passing, so that a stream has not to be read again for them.
pub const KEPT_BYTES: u64 = 512 * MIB as u64;
/// The header of an RPM package, and the extra header of a tar file's member.
pub const ARCHIVE_HEADER_BYTES: u64 = 64 * MIB as u64;
/// The holes of a sparse file in GNU tar's own format.
pub const HOLES: u64 = 4000;
/// The container images of one archive, the layers of each, and the size of all their manifests.
pub const IMAGES: usize = 64;
pub const LAYERS: usize = 512;
pub const MANIFEST_BYTES: u64 = 16 * MIB as u64;
/// Records of a container's other stream between two parts of one line.
pub const INTERRUPTIONS: usize = 32;
/// Lists of JSON records inside each other.
pub const NESTED_LISTS: usize = 8;
/// A compressed or piped dump once it is unpacked. Its blocks that are not all zeros may be
/// `UNPACKED_BYTES`, and so many times its compressed size.
pub const DUMP_BYTES: u64 = 256 << 30;
pub const DUMP_RATIO: u64 = 10_000;
/// One table of a dump, such as its list of segments or of mapped files.
pub const DUMP_TABLE_BYTES: u64 = 16 * MIB as u64;
/// A dump's notes, threads and modules, and the frames of all its threads before they are folded.
pub const DUMP_NOTES: usize = 1 << 20;
pub const DUMP_THREADS: usize = 32_768;
pub const DUMP_MODULES: usize = 8192;
pub const DUMP_FRAMES: usize = 2_000_000;
/// The mappings of one module. No linker makes so many segments.
pub const DUMP_SEGMENTS: usize = 64;
/// The text of a dump's stacks.
pub const DUMP_TEXT_BYTES: usize = 32 * MIB;
/// Addresses of one module whose unwind rules are remembered.
pub const DUMP_RULES: usize = 4096;
