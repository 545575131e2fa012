//! The file that every member appends to and follows: one record on each line.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use same_file::Handle;

use super::{deleted, garbled, unless_missing};
use crate::fleet::record::{MAX_RECORD_BYTES, Record, decode, encode};

/// How often a member looks whether the log is still the file that it has open.
const CHECK_GAP: Duration = Duration::from_millis(100);
/// The member whose write passes this size deletes the log, and all go on in a new one.
const FULL_BYTES: u64 = 1 << 20;

pub(super) struct Log {
    path: PathBuf,
    reader: Handle,
    /// Apart from `reader`, since appending moves a file's position.
    writer: File,
    checked_at: Instant,
    unread: Vec<u8>,
    /// It was opened at its end, which may have been in the middle of a line.
    is_mid_line: bool,
    /// It has gone on to a new file, and cannot tell whether there was one in between.
    pub may_have_missed: bool,
}

fn open(path: &Path) -> io::Result<(Handle, File)> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    loop {
        let writer = options.create(true).append(true).open(path)?;
        let reader = unless_missing(Handle::from_path(path))?;
        let same = Handle::from_file(writer.try_clone()?)?;
        if let Some(reader) = reader.filter(|reader| *reader == same) {
            return Ok((reader, writer));
        }
    }
}

impl Log {
    pub fn open(path: PathBuf) -> io::Result<Self> {
        let (reader, writer) = open(&path)?;
        reader.as_file().seek(SeekFrom::End(0))?;
        let (checked_at, unread) = (Instant::now(), Vec::new());
        Ok(Self {
            path,
            reader,
            writer,
            checked_at,
            unread,
            is_mid_line: true,
            may_have_missed: false,
        })
    }

    pub fn read(&mut self) -> io::Result<Vec<Record>> {
        if self.checked_at.elapsed() >= CHECK_GAP {
            self.go_on_if_full()?;
        }
        self.fill()?;
        let Some(end) = self.unread.iter().rposition(|&byte| byte == b'\n') else {
            return if self.unread.len() > MAX_RECORD_BYTES {
                Err(garbled(&self.path))
            } else {
                Ok(Vec::new())
            };
        };
        let rest = self.unread.split_off(end + 1);
        let whole = std::mem::replace(&mut self.unread, rest);
        let lines =
            whole.split(|&byte| byte == b'\n').skip(std::mem::take(&mut self.is_mid_line).into());
        let records = lines.filter(|line| !line.is_empty()).map(decode);
        records.collect::<Option<_>>().ok_or_else(|| garbled(&self.path))
    }

    fn fill(&mut self) -> io::Result<()> {
        self.reader.as_file().take(MAX_RECORD_BYTES as u64).read_to_end(&mut self.unread).map(drop)
    }

    /// Says whether it has gone on to a new file.
    fn go_on_if_full(&mut self) -> io::Result<bool> {
        self.checked_at = Instant::now();
        let is_current =
            unless_missing(Handle::from_path(&self.path))?.as_ref() == Some(&self.reader);
        let length = self.writer.metadata()?.len();
        match is_current {
            true if length < self.reader.as_file().stream_position()? => Err(garbled(&self.path)),
            true => Ok(false),
            false if length < FULL_BYTES => Err(deleted()),
            false => {
                self.fill()?;
                // A line that is still being written there will be written again.
                let whole = self.unread.iter().rposition(|&byte| byte == b'\n');
                self.unread.truncate(whole.map_or(0, |end| end + 1));
                (self.reader, self.writer) = open(&self.path)?;
                self.may_have_missed = true;
                Ok(true)
            }
        }
    }

    pub fn append(&mut self, records: &[Record]) -> io::Result<()> {
        // The first line break ends whatever a writer left unfinished on a full disk.
        let text = records.iter().fold("\n".to_owned(), |text, it| text + &encode(it) + "\n");
        loop {
            self.writer.write_all(text.as_bytes())?;
            let end = self.writer.stream_position()?;
            if self.go_on_if_full()? {
                continue;
            }
            if end.saturating_sub(text.len() as u64) / FULL_BYTES < end / FULL_BYTES {
                unless_missing(fs::remove_file(&self.path))?;
            }
            return Ok(());
        }
    }
}
