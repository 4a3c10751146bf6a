//! Index files, which are in DALI's format, and the files that they may or may not describe.

#![no_main]

use std::io::Cursor;
use std::sync::LazyLock;

use feedrace_fuzz::stream::{self, Edit, Stream, edited};
use feedrace_io::{Offsets, leap_towards, record_boundary};
use feedrace_pipeline::RecordIndex;
use tempfile::TempDir;

feedrace_fuzz::target!(seeds, check);

static FOLDER: LazyLock<TempDir> = LazyLock::new(|| TempDir::new().unwrap());

#[derive(prost::Message)]
struct Case {
    #[prost(message, required, tag = 1)]
    file: Stream,
    /// The sizes that the index lists after the file's own frames.
    #[prost(uint64, repeated, packed = false, tag = 2)]
    sizes: Vec<u64>,
    /// Damage to the text of the index.
    #[prost(message, repeated, tag = 3)]
    edits: Vec<Edit>,
    /// Damage to the file since it was indexed.
    #[prost(message, repeated, tag = 4)]
    later_edits: Vec<Edit>,
}

fn seeds() -> Vec<Case> {
    let cases = |file: Stream| {
        let sound = || Case { file: file.clone(), ..Case::default() };
        [
            sound(),
            Case { sizes: [16, 65_534, 65_535, 1 << 31].repeat(8), ..sound() },
            Case { edits: vec![Edit::seed(3)], ..sound() },
            Case { later_edits: vec![Edit::seed(30)], ..sound() },
        ]
    };
    Stream::seeds().into_iter().flat_map(cases).collect()
}

fn check(case: Case) {
    let file = case.file.bytes();
    let mut ends: Vec<_> = stream::records(&file).iter().map(|record| record.0).collect();
    ends.push(file.len() as u64);
    case.sizes.iter().for_each(|&size| ends.push(ends[ends.len() - 1].saturating_add(size)));
    let lines = ends.array_windows().map(|[start, end]| format!("{start} {}\n", end - start));
    let text = edited(lines.collect::<String>().into(), &case.edits);
    let file = edited(file, &case.later_edits);

    check_searches(&file);
    let listed = check_text(&text);
    let (path, beside) = (FOLDER.path().join("file"), FOLDER.path().join("file.idx"));
    std::fs::write(&path, &file).and_then(|()| std::fs::write(&beside, &text)).unwrap();
    let expected = match RecordIndex::load(&path, [&beside]) {
        // Only some headers are compared on loading, and the others as they are read.
        Ok(_) => {
            let payload = |(start, size): (u64, u64)| {
                let frame = stream::first_frame(&file[start as usize..][..size as usize]);
                frame.filter(|frame| frame.0 as u64 == size)?.1
            };
            listed.unwrap().into_iter().map(payload).collect::<Vec<_>>()
        }
        Err(_) => stream::records(&file).into_iter().map(|record| record.1).collect(),
    };
    match RecordIndex::open(&path) {
        Ok(index) => {
            assert!((0..index.len()).map(|number| index.get(number).ok()).eq(expected));
        }
        Err(fault) => assert!(stream::first_frame(&file).is_none(), "{fault}"),
    }
}

/// The offsets and sizes in `text`, if it is taken for an index.
fn check_text(text: &[u8]) -> Option<Vec<(u64, u64)>> {
    let offsets = Offsets::read(text).ok()?;
    let text = String::from_utf8_lossy(text).replace('\u{feff}', "");
    let numbers: Vec<u64> = text.split_ascii_whitespace().map(|n| n.parse().unwrap()).collect();
    let frames = (0..offsets.len()).map(|record| offsets.frame(record));
    let listed: Vec<_> = frames.map(|frame| (frame.start, frame.end - frame.start)).collect();
    assert!(listed.iter().flat_map(|&(start, size)| [start, size]).eq(numbers));
    Some(listed)
}

/// Finding a record with no index, by its number and by an offset before it.
fn check_searches(file: &[u8]) {
    let (records, len) = (stream::records(file), file.len() as u64);
    let found = leap_towards(Cursor::new(file), len, records.len() as u64 / 2, 0).unwrap();
    assert_eq!(found.offset, records.get(records.len() / 2).map_or(0, |record| record.0));

    let boundary = record_boundary(Cursor::new(file), len / 2, len).unwrap();
    let next = records.iter().map(|record| record.0).find(|&start| start >= len / 2);
    if records.iter().all(|record| record.1.is_some()) {
        // Frames within a record can be made to run on into the file's own.
        assert!((len / 2..=next.unwrap_or(len)).contains(&boundary));
    }
}
