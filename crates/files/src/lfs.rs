//! Recognises the small text file that Git LFS leaves in place of one that it has not fetched.

use std::io::Read;
use std::path::Path;

pub const LFS_POINTER: &str = "is a Git LFS pointer, and not the file itself. Run `git lfs pull`";
const START: &[u8; 23] = b"version https://git-lfs";

pub fn is_lfs_pointer(path: &Path) -> bool {
    let mut start = [0; START.len()];
    path.is_file()
        && std::fs::File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && &start == START
}
