//! Writes files atomically. Errors name the requested file rather than the temporary one.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use alive_files::arrays::ArrayError;
use alive_files::{FileError, disk};
use alive_media::MediaError;

use crate::Result;

pub fn write_arrays(
    out: &Path,
    write: impl FnOnce(&Path) -> std::result::Result<(), ArrayError>,
) -> Result<()> {
    disk::replace(out, |partial| {
        Ok(write(partial).map_err(|error| ArrayError { path: out.into(), ..error })?)
    })
}

pub(super) fn write_media(
    out: &Path,
    write: impl FnOnce(&Path) -> std::result::Result<(), MediaError>,
) -> Result<()> {
    disk::replace(out, |partial| {
        let fix_path = |e: MediaError| if e.path == partial { e.kind.in_file(out) } else { e };
        Ok(write(partial).map_err(fix_path)?)
    })
}

pub(super) fn write_buffered(
    out: &Path,
    write: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>,
) -> Result<()> {
    disk::replace(out, |partial| {
        let mut file = BufWriter::new(File::create(partial).map_err(FileError::io(out))?);
        Ok(write(&mut file).and_then(|()| file.flush()).map_err(FileError::io(out))?)
    })
}
