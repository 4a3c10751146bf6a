//! Reading and salvaging plain, gzip and zlib streams, however they are cut into pieces.

#![no_main]

use std::io::Write;

use feedrace_fuzz::stream::{self, Edit, Stream, edited};
use feedrace_io::{Address, Compression, Decoder, Finding, Salvager};
use feedrace_ops::{Bytes, ErrorKind};
use flate2::write::{GzEncoder, ZlibEncoder};

feedrace_fuzz::target!(seeds, check);

const COMPRESSIONS: [Compression; 3] = [Compression::None, Compression::Gzip, Compression::Zlib];

#[derive(prost::Message)]
struct Case {
    /// Each is compressed by itself.
    #[prost(message, repeated, tag = 1)]
    members: Vec<Stream>,
    #[prost(uint32, tag = 2)]
    compression: u32,
    /// Damage to the file, after compression.
    #[prost(message, repeated, tag = 3)]
    edits: Vec<Edit>,
    /// The sizes of the pieces that the file arrives in, over and over.
    #[prost(bytes, tag = 4)]
    sizes: Vec<u8>,
    #[prost(bool, tag = 5)]
    is_detected: bool,
}

fn seeds() -> Vec<Case> {
    let case = |number: u32| Case {
        members: Stream::seeds()[number as usize % 4..].into(),
        compression: number % 3,
        edits: (number >= 12).then(|| Edit::seed(3 * number)).into_iter().collect(),
        sizes: vec![0, 6, 40],
        is_detected: number.is_multiple_of(5),
    };
    (0..24).map(case).collect()
}

fn check(case: Case) {
    let compression = COMPRESSIONS[case.compression as usize % 3];
    let members: Vec<_> = case.members.iter().map(Stream::bytes).collect();
    let file: Vec<_> = members.iter().map(|member| compressed(member, compression)).collect();
    let file = Bytes::from(edited(file.concat(), &case.edits));
    let (whole, pieces) = ([file.clone()], cut(file.clone(), &case.sizes));
    let told = (!case.is_detected).then_some(compression);

    let read = decode(Decoder::new(told), &whole);
    assert_eq!(decode(Decoder::new(told), &pieces), read);
    let lines = |pieces| decode(Decoder::new(told).of_lines(), pieces);
    assert_eq!(lines(&pieces), lines(&whole));
    let salvaged = salvage(told, &whole);
    assert_eq!(salvage(told, &pieces), salvaged);

    let plain = match told {
        Some(Compression::None) => file.to_vec(),
        Some(_) if case.edits.is_empty() => members.concat(),
        _ => return,
    };
    let expected = stream::records(&plain);
    assert_eq!(without_faults(&read), expected);
    if compression == Compression::None {
        let sized = Decoder::plain_file(Address::default(), plain.len() as u64);
        assert_eq!(without_faults(&decode(sized, &pieces)), expected);
    }
    let middle = read.len() / 2;
    if let Some(&(start, _)) = read.get(middle) {
        assert_eq!(decode(Decoder::skipping_to(start, told), &pieces), read[middle..]);
    }
    let sound = expected.iter().take_while(|(_, payload)| payload.is_some()).count();
    assert!(salvaged.starts_with(&expected[..sound]));
    for (offset, payload) in salvaged {
        assert_eq!(stream::first_frame(&plain[offset as usize..]).unwrap().1, payload);
    }
}

fn compressed(plain: &[u8], compression: Compression) -> Vec<u8> {
    // Level 0 stores its input, so that damage to it can leave the stream readable.
    let (level, mut out) = (flate2::Compression::new(plain.len() as u32 % 3), Vec::new());
    let written = match compression {
        Compression::None => out.write_all(plain),
        Compression::Gzip => GzEncoder::new(&mut out, level).write_all(plain),
        Compression::Zlib => ZlibEncoder::new(&mut out, level).write_all(plain),
    };
    written.map(|()| out).unwrap()
}

fn cut(mut file: Bytes, sizes: &[u8]) -> Vec<Bytes> {
    let (scale, mut pieces) = (1 + file.len() / 512, Vec::new());
    for &size in sizes.iter().cycle() {
        if file.is_empty() {
            break;
        }
        pieces.push(file.split_to(file.len().min((1 + usize::from(size)) * scale)));
    }
    pieces.push(file);
    pieces
}

type Record = (Address, Result<Bytes, ErrorKind>);

fn without_faults(records: &[Record]) -> Vec<(u64, Option<Bytes>)> {
    records.iter().map(|(at, payload)| (at.offset, payload.clone().ok())).collect()
}

fn decode(mut decoder: Decoder, pieces: &[Bytes]) -> Vec<Record> {
    let (mut pieces, mut records) = (pieces.iter().cloned(), Vec::new());
    while !decoder.is_done() {
        if decoder.needs_input() {
            match pieces.next() {
                Some(piece) => decoder.feed(piece),
                None => decoder.end_input(),
            }
        }
        let keep = |at, record: feedrace_ops::Result<_>| {
            records.push((at, record.map_err(|fault| fault.kind())));
        };
        decoder.decode().for_each(None, keep);
    }
    records
}

/// The offset and the payload of each intact record.
fn salvage(compression: Option<Compression>, pieces: &[Bytes]) -> Vec<(u64, Option<Bytes>)> {
    let (mut salvager, mut records) = (Salvager::new(compression), Vec::new());
    for (number, piece) in (1..).zip(pieces) {
        let Ok(()) = salvager.feed(piece.clone(), number == pieces.len(), |finding| {
            if let Finding::Intact(at, payload) = finding {
                records.push((at.offset, Some(Bytes::copy_from_slice(payload))));
            }
            Ok::<_, !>(())
        });
    }
    records
}
