//! Reads objects from an S3 server on loopback, through a proxy with and without a delay.
//!
//! `scripts/bench storage` runs it. With `SECONDS`, it instead pauses that long within a pass.

#[path = "../cli/tests/storage/proxy.rs"]
mod proxy;
#[path = "../cli/tests/storage/server.rs"]
mod server;

use std::time::{Duration, Instant};

use feedrace::BoxError;
use feedrace::prelude::*;
use proxy::Proxy;

const RECORD: usize = 2500;
const RECORDS: usize = 160_000;
/// A pass reads the data this many times, so that it lasts seconds.
const COPIES: usize = 8;
const DELAY: Duration = Duration::from_millis(50);

fn write(pattern: &str) -> Result<()> {
    let mut writer = ShardedWriter::create(pattern)?;
    // The server would compress plain padding, and then spend its time inflating it.
    let records = Dataset::range(0..RECORDS as i64).map_seeded(1, |_, random| {
        std::iter::repeat_with(|| random.bits().to_le_bytes())
            .flatten()
            .take(RECORD)
            .collect::<Vec<_>>()
    });
    records.iter().try_for_each(|record| writer.write(record?))?;
    writer.finish().map(drop)
}

fn main() -> Result<(), BoxError> {
    let bucket = server::bucket_at(server::port(), "speed", &[]);
    if let Some(seconds) = std::env::args().nth(1) {
        write(&format!("{bucket}/paused@2"))?;
        let mut records = Dataset::tfrecord(&bucket).iter();
        let before = records.by_ref().take(1000).flatten().count();
        std::thread::sleep(Duration::from_secs(seconds.parse()?));
        println!("{} of {RECORDS} records arrived", before + records.flatten().count());
        return Ok(());
    }
    let ports = [Duration::ZERO, DELAY]
        .map(|delay| Proxy { delay, ..Proxy::default() }.start(server::port()).0);
    println!(
        "| Objects | Read | Undelayed, MB/s | Delayed, MB/s | Share |\n| ---: | --- | ---: | ---: | ---: |"
    );
    for objects in [1, 8, 400] {
        let folder = format!("{}/{objects}", server::bucket_at(server::port(), "speed", &[]));
        write(&format!("{folder}/part@{objects}"))?;
        for width in if objects == 1 { vec![1] } else { vec![1, 8] } {
            let rate = |port| {
                server::bucket_at(port, "speed", &[]);
                let (began, files) = (Instant::now(), Dataset::list_files([&folder; COPIES]));
                let bytes = files
                    .interleave(width, Dataset::tfrecord)
                    .reduce(0, |sum, record| sum + record.len())?;
                Ok::<_, Error>(bytes as f64 / 1e6 / began.elapsed().as_secs_f64())
            };
            let mut rounds = (0..3)
                .map(|_| Ok((rate(ports[0])?, rate(ports[1])?)))
                .collect::<Result<Vec<_>>>()?;
            rounds.sort_by(|a, b| (a.1 / a.0).total_cmp(&(b.1 / b.0)));
            let (undelayed, delayed) = rounds[1];
            println!(
                "| {} MB | {width} at a time | {undelayed:.0} | {delayed:.0} | {:.0}% |",
                RECORDS * RECORD / objects / 1_000_000,
                100.0 * delayed / undelayed
            );
        }
    }
    Ok(())
}
