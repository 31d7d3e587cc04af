//! Reads and writes arrays, tables and text, so that a crash never leaves a file half written.

pub mod arrays;
pub mod disk;
mod error;
pub mod hashes;
mod lfs;
mod name;
mod paths;
pub mod text;
mod walk;

pub use error::FileError;
pub use lfs::{LFS_POINTER, is_lfs_pointer};
pub use name::Name;
pub use paths::{has_extension, is_same_file, read_start, refuse_lfs_pointer};
pub use walk::files_under;
