//! `text_lines`.

use std::io::Write;

use feedrace::prelude::*;
use flate2::write::GzEncoder;
use proptest::collection::vec;
use proptest::prelude::*;

use crate::resume::assert_resumes_everywhere;
use crate::support::{all, only_error, seeded, sorted};

fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn every_way_of_saving_gives_the_same_lines_and_shares(
        lengths in vec(prop_oneof![9 => 0..9_usize, 1 => 200_000..400_000_usize], 0..9),
        (has_mark, has_returns, has_last_break, is_compressed) in any::<(bool, bool, bool, bool)>(),
        (header, ranks) in (0..3_usize, 1..5_usize),
    ) {
        let lines: Vec<_> = lengths.iter().map(|&len| "x".repeat(len)).chain(["x^ is last".into()]).collect();
        let line_break = if has_returns { "\r\n" } else { "\n" };
        let [mark, end] = [(has_mark, "\u{feff}"), (has_last_break, line_break)].map(|(has, text)| if has { text } else { "" });
        let text = format!("{mark}{}{end}", lines.join(line_break));
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("a.txt"), if is_compressed { gzip(&text) } else { text.into() }).unwrap();

        let dataset = Dataset::text_lines_after(folder.path(), header as u64);
        let expected: Vec<_> = lines.into_iter().skip(header).map(Bytes::from).collect();
        prop_assert!(all(&dataset) == expected);
        let shares = (0..ranks).flat_map(|rank| all(&dataset.clone().for_rank(rank, ranks)));
        prop_assert!(sorted(shares.collect()) == sorted(expected));
    }
}

#[test]
fn lines_resume_at_every_position() {
    let folder = tempfile::tempdir().unwrap();
    let text: String = (0..40).map(|n| format!("{n:20000}\n")).collect();
    std::fs::write(folder.path().join("a.csv"), &text).unwrap();
    std::fs::write(folder.path().join("b.csv.gz"), gzip(&text)).unwrap();
    assert_resumes_everywhere(|| Dataset::text_lines_after(folder.path(), 1));
}

#[test]
fn what_cannot_be_read_as_lines_says_why() {
    let folder = tempfile::tempdir().unwrap();
    let (path, whole) = (folder.path().join("a"), gzip("one\ntwo"));
    assert_eq!(only_error(&Dataset::text_lines_after(&path, 1)).kind(), ErrorKind::Io);
    std::fs::write(&path, b"\xff\xfea\0\n\0").unwrap();
    assert!(only_error(&Dataset::text_lines(&path)).message().contains("UTF-16"));
    std::fs::write(&path, "name\rone\r").unwrap();
    assert!(only_error(&Dataset::text_lines_after(&path, 1)).message().contains("CR alone"));
    std::fs::write(&path, &whole[..whole.len() - 4]).unwrap();
    assert_eq!(only_error(&Dataset::text_lines(&path)).kind(), ErrorKind::Truncated);
}
