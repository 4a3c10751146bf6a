//! What the disk and the codec allow: a workload's bytes read or written, and nothing else done.

use std::fs::File;
use std::io::{self, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant};

use feedrace::{BoxError, Files, Pool};
use flate2::Compression;
use flate2::bufread::{MultiGzDecoder, ZlibDecoder};
use flate2::write::GzEncoder;

const BLOCK: usize = 256 << 10;

fn files(folder: &Path) -> feedrace::Result<Vec<PathBuf>> {
    Files::from(folder).expand().into_iter().collect()
}

/// Deals the items to a thread for each core.
fn on_all_cores<T: Sync>(
    items: &[T],
    work: impl Fn(&T) -> io::Result<()> + Sync,
) -> io::Result<()> {
    let (cores, work) = (Pool::shared().threads(), &work);
    thread::scope(|scope| {
        let share =
            |core| scope.spawn(move || items.iter().skip(core).step_by(cores).try_for_each(work));
        let threads: Vec<_> = (0..cores).map(share).collect();
        threads.into_iter().try_for_each(|thread| thread.join().expect("the work does not panic"))
    })
}

/// Reads and inflates the files, one on each core.
pub(crate) fn read(folder: &Path) -> Result<Duration, BoxError> {
    let start = Instant::now();
    on_all_cores(&files(folder)?, |path| {
        let file = BufReader::with_capacity(BLOCK, File::open(path)?);
        let mut plain: Box<dyn Read> = match path.extension().and_then(|suffix| suffix.to_str()) {
            Some("gz") => Box::new(MultiGzDecoder::new(file)),
            Some("zz") => Box::new(ZlibDecoder::new(file)),
            _ => Box::new(file),
        };
        let mut block = vec![0; BLOCK];
        while plain.read(&mut block)? > 0 {}
        Ok(())
    })?;
    Ok(start.elapsed())
}

/// Writes the files' bytes from memory to the disk or, for gzip, only deflates them on all cores.
pub(crate) fn write(folder: &Path, output: &Path) -> Result<Duration, BoxError> {
    let contents = files(folder)?.iter().map(std::fs::read).collect::<io::Result<Vec<_>>>()?;
    let start = Instant::now();
    if output.extension().is_some_and(|suffix| suffix == "gz") {
        on_all_cores(&contents, |plain| {
            GzEncoder::new(io::sink(), Compression::default()).write_all(plain)
        })?;
    } else {
        let mut file = File::create(output)?;
        contents.iter().try_for_each(|content| file.write_all(content))?;
        file.sync_data()?;
    }
    Ok(start.elapsed())
}
