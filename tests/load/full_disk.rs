//! No file may grow past half a megabyte here, so writes fail midway as they do on a full disk.

use std::path::Path;

use feedrace::prelude::*;
use walkdir::WalkDir;

fn noise() -> Dataset<Bytes> {
    Dataset::range(0..4000)
        .map_seeded(1, |_, random| (0..250).flat_map(|_| random.bits().to_le_bytes()).collect())
}

fn write(mut writer: RecordWriter) -> Result<()> {
    // A caller that overlooks a failed write must still learn of it.
    noise().iter().flatten().for_each(|record| _ = writer.write(record));
    writer.finish()
}

fn write_shards(mut writer: ShardedWriter) -> Result<()> {
    noise().iter().flatten().for_each(|record| _ = writer.write(record));
    writer.finish().map(drop)
}

pub(crate) fn leaves_nothing(folder: &Path, _: bool) -> Result<()> {
    let outcomes = [
        write(RecordWriter::create(folder.join("plain"))?),
        write(RecordWriter::create(folder.join("packed.gz"))?),
        write_shards(ShardedWriter::create(folder.join("part@3"))?),
        noise().save(folder.join("saved")).map(drop),
        noise().cache_on_disk(folder.join("cache")).reduce((), |(), _| ()),
    ];
    for error in outcomes.map(Result::unwrap_err) {
        assert_eq!(error.kind(), ErrorKind::Io, "{error}");
        assert!(error.file().is_some_and(|file| Path::new(file).starts_with(folder)), "{error}");
    }
    for entry in WalkDir::new(folder).into_iter().map(Result::unwrap) {
        let is_data = entry.file_type().is_file() && entry.metadata().unwrap().len() > 0;
        assert!(!is_data, "{entry:?} is left");
    }
    assert!(Dataset::<Bytes>::load(folder.join("saved")).is_err());

    let full = std::fs::File::options().write(true).open("/dev/full")?;
    let error = write(RecordWriter::new(full, Compression::None)).unwrap_err();
    assert!(error.message().contains("No space left"), "{error}");
    Ok(())
}
