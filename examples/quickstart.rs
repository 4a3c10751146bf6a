//! Writes sample shards, streams them as shuffled batches, and resumes from a checkpoint.
//!
//! Run it with `cargo run --release -p feedrace --example quickstart`.

use std::path::Path;
use std::time::Instant;

use feedrace::prelude::*;

const DOCUMENTS: i64 = 100_000;

#[tokio::main]
async fn main() -> Result<()> {
    let folder = tempfile::tempdir()?;
    write_shards(&folder.path().join("train@8.tfrecord.gz"))?;

    let spec = Spec::new()
        .fixed::<i64>("label", [])
        .varlen::<Bytes>("tags")
        .ragged::<i64>("words", [RowSplits("words.row_splits_0")]);
    let train = Dataset::list_files(folder.path().join("train-*.tfrecord.gz"))
        .interleave(8, Dataset::tfrecord)
        .shuffle(10_000, 42)
        .parse(spec)
        .batch(256)
        .prefetch(Auto);

    let start = Instant::now();
    let mut batches = train.stream();
    let first = batches.try_next().await?.expect("the shards are not empty");
    let labels = first.dense::<i64>("label")?;
    println!("label: dense  {:?}, starting {:?}", labels.shape(), &labels.as_slice()[..8]);
    println!("tags:  sparse {:?}", first.sparse::<Bytes>("tags")?.dense_shape());
    println!("words: ragged {:?} at most", first.ragged::<i64>("words")?.bounding_shape());

    // A checkpoint is a small serde value. This one could as well go to another process.
    let checkpoint = batches.checkpoint()?;
    drop(batches);
    let mut batches = train.resume(&checkpoint)?;
    let mut documents = labels.len();
    while let Some(batch) = batches.try_next().await? {
        documents += batch.dense::<i64>("label")?.len();
    }
    println!(
        "read {documents} of {DOCUMENTS} documents, across a resume, in {:.0?}",
        start.elapsed()
    );
    Ok(())
}

/// Documents of a few sentences each, with a label and some tags.
fn write_shards(pattern: &Path) -> Result<()> {
    let mut writer = ShardedWriter::create(pattern)?;
    for id in 0..DOCUMENTS {
        let sentences =
            (0..id % 5).map(|sentence| (0..(id + sentence) % 12).map(move |word| id + word));
        let example = Example::new()
            .with("label", id % 10)
            .with("tags", &["news", "sport", "long"][..id as usize % 4])
            .with_ragged("words", &Ragged::from_rows(sentences));
        writer.write_message(&example)?;
    }
    println!("wrote {DOCUMENTS} documents to {} gzip shards", writer.finish()?.len());
    Ok(())
}
