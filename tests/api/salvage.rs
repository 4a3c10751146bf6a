//! Salvaging gzip files of several members, where a damaged one may run on into the next.

use std::io::Write;

use feedrace::prelude::*;
use feedrace_io::{Finding, Salvager, append_frame};

/// Level 0 stores its input as it is.
fn gzip(plain: &[u8], level: u32) -> Vec<u8> {
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::new(level));
    packer.write_all(plain).unwrap();
    packer.finish().unwrap()
}

fn member(records: &[Vec<u8>], level: u32) -> Vec<u8> {
    let mut frames = Vec::new();
    records.iter().for_each(|record| append_frame(record, &mut frames).unwrap());
    gzip(&frames, level)
}

fn texts(prefix: &str) -> Vec<Vec<u8>> {
    (0..50).map(|n| format!("{prefix} {n}").into_bytes()).collect()
}

/// Records that look like members themselves.
fn gzipped(prefix: &str) -> Vec<Vec<u8>> {
    texts(prefix).iter().take(12).map(|text| gzip(&text.repeat(30), 0)).collect()
}

fn salvaged(file: &[u8], piece_len: usize) -> Vec<Vec<u8>> {
    let (mut salvager, mut found) = (Salvager::new(None), Vec::new());
    for piece in file.chunks(piece_len).chain([&[][..]]) {
        let fed = salvager.feed(Bytes::copy_from_slice(piece), piece.is_empty(), |finding| {
            if let Finding::Intact(_, record) = finding {
                found.push(record.to_vec());
            }
            Result::<()>::Ok(())
        });
        fed.unwrap();
    }
    found.sort();
    found
}

/// A sound member after a damaged one adds each of its records once.
fn check(damaged: &[u8], records: &[Vec<u8>], level: u32) {
    let mut expected = [&salvaged(damaged, usize::MAX), records].concat();
    expected.sort();
    let file = [damaged, &member(records, level)].concat();
    for piece_len in [7, usize::MAX] {
        let found = salvaged(&file, piece_len);
        let (count, len) = (found.len(), damaged.len());
        assert!(found == expected, "{count} of {} after {len} bytes", expected.len());
    }
}

#[test]
fn the_member_after_a_cut_one_is_found() {
    for (level, piece_len) in [(0, 7), (0, usize::MAX), (6, 7), (6, usize::MAX)] {
        let cut = member(&texts("cut"), level);
        let file = [&cut[..cut.len() / 2], &member(&texts("whole"), 6)].concat();
        let found = salvaged(&file, piece_len).iter().filter(|it| it.starts_with(b"w")).count();
        assert_eq!(found, 50, "level {level}, pieces of {piece_len}");
    }
}

#[test]
fn a_cut_job_that_was_run_again_gives_its_records_once_more() {
    // Stray bytes can inflate to a copy of a shorter record.
    let records = Vec::from_iter(texts("record").iter().take(8).map(|text| text.repeat(40)));
    for (first, second) in [(0, 0), (0, 6), (6, 0), (6, 6)] {
        let first = member(&records, first);
        (20..first.len()).step_by(13).for_each(|len| check(&first[..len], &records, second));
    }
}

#[test]
fn a_cut_member_that_falls_into_step_with_the_next_doubles_nothing() {
    let records = texts("second");
    let second = member(&records, 6);
    // A stored block that lacks just as many bytes as the next member's header has.
    let stored = member(&[vec![0; 100]], 0);
    let mut cut = stored[..stored.len() - 8 - 10].to_vec();
    cut[10] &= !1; // It is no longer the last block.
    let mut expected = records;
    expected.sort();
    assert_eq!(salvaged(&[cut, second].concat(), usize::MAX), expected);
}

#[test]
fn earlier_damage_and_payloads_of_gzip_double_nothing() {
    for first in [texts("first"), gzipped("first")] {
        let mut first = member(&first, 0);
        first[100] ^= 1;
        (200..first.len()).step_by(13).for_each(|len| check(&first[..len], &texts("second"), 0));
    }
}

#[test]
fn real_repeats_after_a_flipped_bit_are_kept() {
    for records in [texts("record"), gzipped("record")] {
        for place in (20..1000).step_by(13) {
            let mut first = member(&records, 0);
            first[place] ^= 1;
            check(&first, &records, 0);
        }
    }
}
