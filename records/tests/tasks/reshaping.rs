//! `split`, `shuffle` and `sample`, and the manners of all that write.

use std::collections::BTreeMap;
use std::num::NonZero;

use feedrace::prelude::*;
use feedrace::records::{Portion, ShardSize, Target};

use crate::support::Folder;

fn numbered(count: u32) -> Vec<Bytes> {
    (0..count).map(|number| number.to_be_bytes().repeat(1 + number as usize % 50).into()).collect()
}

/// Checks that 1,200 seeds give each of the `outcomes` about as often.
fn assert_uniform(outcomes: usize, mut run: impl FnMut(u64) -> Vec<Bytes>) {
    let mut counts = BTreeMap::<_, f64>::new();
    (0..1200).for_each(|seed| *counts.entry(run(seed)).or_default() += 1.0);
    let expected = 1200.0 / outcomes as f64;
    let chi_square: f64 = counts.values().map(|count| (count - expected).powi(2) / expected).sum();
    assert!(counts.len() == outcomes && chi_square < 3.0 * outcomes as f64, "{counts:?}");
}

#[test]
fn every_order_and_every_sample_is_as_likely() {
    let folder = Folder::new();
    let source = folder.write("in", numbered(4));
    let stream = || Target::stream("out", std::fs::File::create(folder.path("out")).unwrap());
    assert_uniform(24, |seed| {
        source.shuffle(seed, 1 << 10, stream()).map(|_| folder.read("out")).unwrap()
    });
    assert_uniform(6, |seed| {
        source.sample(Portion::Count(2), seed, stream()).map(|_| folder.read("out")).unwrap()
    });
    assert_uniform(16, |seed| {
        source.sample(Portion::Fraction(0.5), seed, stream()).map(|_| folder.read("out")).unwrap()
    });
}

#[test]
fn a_shuffle_keeps_every_record_and_its_order_whatever_the_memory() {
    let (folder, records) = (Folder::new(), numbered(3000));
    let source = folder.write("in", &records);
    let [roomy, tight, none] = [1 << 30, 20_000, 1].map(|memory| {
        source.shuffle(5, memory, folder.target("out")).unwrap();
        folder.read("out")
    });
    assert!(roomy == tight && roomy == none && roomy != records);
    let mut sorted = roomy;
    sorted.sort();
    assert!(sorted == records);
    assert_eq!(folder.names(), ["in", "out"]);
}

#[test]
fn splits_keep_every_record_once() {
    let (folder, records) = (Folder::new(), numbered(20_000));
    let source = folder.write("in", &records);

    let size = ShardSize::Bytes(NonZero::new(500_000).unwrap());
    let shards = source.split_by_size(size, folder.target("cut.tfrecord")).unwrap();
    let sizes = Vec::from_iter(shards.iter().map(|shard| shard.metadata().unwrap().len()));
    assert!(sizes[..4].iter().all(|size| (499_700..=500_000).contains(size)), "{sizes:?}");
    assert!(folder.read("cut@5.tfrecord") == records);

    source.copy(folder.target("dealt.gz").in_shards(3).unwrap()).unwrap();
    assert!(folder.read("dealt-00001-of-00003.gz").iter().eq(records.iter().skip(1).step_by(3)));

    let parts = [(0.7, "a@2"), (0.2, "b"), (0.1, "c.gz")];
    source.split_by_ratio(parts.map(|(weight, name)| (weight, folder.target(name))), 1).unwrap();
    let parts = parts.map(|(_, name)| folder.read(name));
    assert_eq!(parts.each_ref().map(Vec::len), [14_000, 4000, 2000]);
    let mut all = parts.concat();
    all.sort();
    assert!(all == records);
}

#[test]
fn the_same_call_writes_the_same_bytes_on_any_pool() {
    let folder = Folder::new();
    let source = folder.write("in", numbered(20_000));
    let [one, four] = [1, 4].map(|threads| {
        source.clone().with_pool(Pool::new(threads)).copy(folder.target("out.gz")).unwrap();
        std::fs::read(folder.path("out.gz")).unwrap()
    });
    assert!(one == four);
}

#[test]
fn inputs_and_other_files_are_kept() {
    let folder = Folder::new();
    let source = folder.write("in-00001-of-00002", ["a", "b"]);
    std::fs::hard_link(folder.path("in-00001-of-00002"), folder.path("link")).unwrap();
    _ = folder.put("other", "notes");
    let one_each = ShardSize::Records(NonZero::<u64>::MIN);
    let refusals = [
        (source.copy(folder.target("link")), "also an input"),
        (source.shuffle(0, 99, folder.target("in@2")), "also an input"),
        (source.split_by_size(one_each, folder.target("in")), "also an input"),
        (source.copy(Target::new(folder.path("other"))), "--force"),
        (source.copy(folder.target("")), "folder"),
        (source.copy(folder.target("out.csv")), "convert"),
        (
            source.split_by_ratio([(1.0, folder.target("x")), (1.0, folder.target("./x"))], 0),
            "two outputs",
        ),
    ];
    for (refusal, cause) in refusals {
        let error = refusal.unwrap_err();
        assert!(
            error.kind() == ErrorKind::InvalidArgument && error.message().contains(cause),
            "{error}"
        );
    }
    assert_eq!(folder.names(), ["in-00001-of-00002", "link", "other"]);
    assert_eq!(folder.read("link"), ["a", "b"]);
}
