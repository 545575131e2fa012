//! A store in a folder, for the processes of one host.
//!
//! Each record is a file, which is replaced whole. Each is also appended to a log, which the
//! members follow. Nothing is ever locked, so a member may be killed or frozen at any moment.

mod log;

use std::fs::{self, DirBuilder, File, ReadDir};
use std::io::{self, Read, Write};
#[cfg(unix)]
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use std::{fmt, mem};

use tempfile::NamedTempFile;
use url::Url;

use super::{BATCH, FEW, Listing, Writing};
use crate::fleet::record::{MAX_RECORD_BYTES, Millis, Order, Record, Report, decode, encode};
use log::Log;

pub(super) const POLLING: Duration = Duration::from_millis(10);
const ORDERS: &str = "orders";
const REPORTS: &str = "reports";
/// By then the member that was writing a temporary file is dead.
const ABANDONED_AFTER: Duration = Duration::from_secs(60);

#[derive(Clone)]
pub(crate) struct Address {
    given: PathBuf,
    pub(super) folder: PathBuf,
}

impl Address {
    pub fn new(url: &str, prefix: &str) -> Result<Self, String> {
        // Without the slash, a relative path would silently be taken from the root.
        let url = Url::parse(url).ok().filter(|_| url["file:".len()..].starts_with('/'));
        let url = url.filter(|url| url.query().is_none() && url.fragment().is_none());
        // With two slashes, Windows would take the first folder for another computer.
        let url = url.filter(|url| url.host().is_none());
        let given = url.and_then(|url| url.to_file_path().ok()).ok_or_else(|| {
            let folder = if cfg!(windows) { "C:" } else { "run" };
            format!(
                "the fleet's URL must look like file:///{folder}/shop/circuits, with three slashes \
                 before an absolute path, and ? and # written as %3F and %23"
            )
        })?;
        Ok(Self { folder: given.join(format!("{}.v1", prefix.replace(':', "%3A"))), given })
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.given.to_string_lossy().replace(char::is_control, " "))
    }
}

pub(super) fn now() -> Millis {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |time| time.as_millis() as Millis)
}

pub(crate) struct Store {
    folder: PathBuf,
    log: Log,
    sweeping: Option<std::iter::Chain<ReadDir, ReadDir>>,
}

fn garbled(path: &Path) -> io::Error {
    io::Error::other(format!("{:?} was garbled", path.file_name().unwrap_or_default()))
}

fn deleted() -> io::Error {
    io::Error::other("its files were deleted")
}

fn unless_missing<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}

impl Store {
    pub fn open(address: &Address) -> io::Result<Self> {
        let folder = address.folder.clone();
        let mut builder = DirBuilder::new();
        #[cfg(unix)]
        builder.mode(0o700);
        builder.recursive(true).create(&folder)?;
        // This also fails on a full disk, which would otherwise show only when a circuit opens.
        let mut sample = NamedTempFile::new_in(&folder)?;
        sample.write_all(b"\n")?;
        #[cfg(unix)]
        {
            let (found, user) =
                (fs::symlink_metadata(&folder)?, sample.as_file().metadata()?.uid());
            if found.uid() != user || found.mode() & 0o077 != 0 {
                let name = folder.file_name().unwrap_or_default();
                return Err(io::Error::other(format!(
                    "{name:?} must belong to this user, and be closed to all others"
                )));
            }
        }
        [ORDERS, REPORTS].iter().try_for_each(|kind| builder.create(folder.join(kind)))?;
        Ok(Self { log: Log::open(folder.join("log"))?, folder, sweeping: None })
    }

    pub fn receive(&mut self) -> io::Result<Vec<Record>> {
        self.log.read()
    }

    fn path(&self, kind: &str, name: &str) -> PathBuf {
        self.folder.join(kind).join(sha1_smol::Sha1::from(name).digest().to_string())
    }

    fn save(&self, kind: &str, record: &Record) -> io::Result<()> {
        let mut file =
            unless_missing(NamedTempFile::new_in(self.folder.join(kind)))?.ok_or_else(deleted)?;
        file.write_all(encode(record).as_bytes())?;
        file.persist(self.path(kind, record.name()))?;
        Ok(())
    }

    pub fn list(&self, whole: bool) -> io::Result<Listing> {
        let (mut paths, mut is_complete) = (Vec::new(), true);
        for kind in [ORDERS, REPORTS] {
            let entries = fs::read_dir(self.folder.join(kind))?.map(|entry| Ok(entry?.path()));
            let entries = entries.take(if whole { usize::MAX } else { FEW + 1 });
            match entries.collect::<io::Result<Vec<_>>>()? {
                found if whole || found.len() <= FEW => paths.extend(found),
                _ => is_complete = false,
            }
        }
        Ok(Listing {
            records: load(paths.into_iter().filter(|it| !is_temporary(it)))?,
            is_complete,
        })
    }

    pub fn read(&self, names: &[String]) -> io::Result<Vec<Record>> {
        load(names.iter().flat_map(|name| [ORDERS, REPORTS].map(|kind| self.path(kind, name))))
    }

    /// Of two orders at the same moment, the earlier may be saved last. If it is also logged last,
    /// the members find that the later one is lost, and write it back. If not, its writer does here.
    pub fn order(
        &mut self,
        name: &str,
        mut order: Order,
        why: Writing,
    ) -> io::Result<(Order, bool)> {
        if let Some(Record::Order { order: old, .. }) = load([self.path(ORDERS, name)])?.pop() {
            match why {
                Writing::Given if old.yields_to(&order, now()) => {
                    order.ordered_at = order.ordered_at.max(old.ordered_at + 1);
                }
                Writing::Lost if order.rank() > old.rank() => {}
                _ => return Ok((old, false)),
            }
        }
        let record = [Record::Order { name: name.to_owned(), order }];
        let is_earlier =
            |it: &Record| matches!(it, Record::Order { order: it, .. } if it.rank() < order.rank());
        loop {
            self.save(ORDERS, &record[0])?;
            self.log.append(&record)?;
            if !load([self.path(ORDERS, name)])?.iter().any(is_earlier) {
                return Ok((order, true));
            }
        }
    }

    pub fn publish(&mut self, reports: &[Report]) -> io::Result<()> {
        let records = Vec::from_iter(reports.iter().cloned().map(Record::Report));
        for (record, _) in records.iter().zip(reports).filter(|(_, report)| report.lasting) {
            self.save(REPORTS, record)?;
        }
        self.log.append(&records)
    }

    pub fn is_intact(&mut self, forced: &[String]) -> io::Result<bool> {
        self.sweep()?;
        let stored = load(forced.iter().take(FEW).map(|name| self.path(ORDERS, name)))?;
        let is_forced =
            |it: &&Record| matches!(it, Record::Order { order, .. } if order.is_forced());
        let has_all = stored.iter().filter(is_forced).count() == forced.len().min(FEW);
        Ok(!mem::take(&mut self.log.may_have_missed) && has_all)
    }

    /// Looks at a few files, and deletes those that have expired.
    fn sweep(&mut self) -> io::Result<()> {
        let entries = |kind| fs::read_dir(self.folder.join(kind));
        let mut sweeping = match self.sweeping.take() {
            Some(sweeping) => sweeping,
            None => entries(REPORTS)?.chain(entries(ORDERS)?),
        };
        let found = sweeping.by_ref().take(4 * BATCH).collect::<io::Result<Vec<_>>>()?;
        self.sweeping = (found.len() == 4 * BATCH).then_some(sweeping);
        for entry in found {
            let (path, changed) = (entry.path(), entry.metadata().and_then(|it| it.modified()));
            let is_old =
                changed.is_ok_and(|at| at.elapsed().is_ok_and(|age| age > ABANDONED_AFTER));
            if is_old && (is_temporary(&path) || load([path.clone()])?.is_empty()) {
                unless_missing(fs::remove_file(path))?;
            }
        }
        Ok(())
    }
}

fn is_temporary(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}

/// The live records in these files. Garbled ones are deleted, so that they are an error only once.
fn load(paths: impl IntoIterator<Item = PathBuf>) -> io::Result<Vec<Record>> {
    let (mut records, mut error, now) = (Vec::new(), None, now());
    for path in paths {
        let Some(file) = unless_missing(File::open(&path))? else { continue };
        let mut bytes = Vec::new();
        file.take(MAX_RECORD_BYTES as u64 + 1).read_to_end(&mut bytes)?;
        match decode::<Record>(&bytes) {
            Some(record) => records.extend(record.is_live(now).then_some(record)),
            None => error = unless_missing(fs::remove_file(&path))?.map(|()| garbled(&path)),
        }
    }
    error.map_or(Ok(records), Err)
}
