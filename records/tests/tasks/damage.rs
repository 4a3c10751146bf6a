//! `verify` and `repair`.

use feedrace::prelude::*;
use feedrace::records::{Conversion, Format, Target};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;

use crate::support::{Folder, seeded};

fn faults(folder: &Folder, name: &str, spec: Option<&Spec>) -> Vec<Error> {
    let mut faults = Vec::new();
    let report = |fault| {
        faults.push(fault);
        Ok(())
    };
    let verified = folder.source(name).verify(spec, report).unwrap();
    assert_eq!(verified.faults, faults.len() as u64);
    faults
}

fn stored(folder: &Folder, name: &str, records: impl IntoIterator<Item: AsRef<[u8]>>) -> Vec<u8> {
    _ = folder.write(name, records);
    std::fs::read(folder.path(name)).unwrap()
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn every_record_that_damage_spares_is_kept(
        lens in vec(prop_oneof![9 => 0..60_usize, 1 => 100_000..300_000_usize], 9..30),
        harms in vec((0..3_u8, any::<Index>()), 1..3),
    ) {
        let folder = Folder::new();
        let (mut file, mut kept, mut offsets, mut lost) = (Vec::new(), Vec::new(), Vec::new(), 0);
        for (number, &len) in lens.iter().enumerate() {
            let (record, mut frame) = (vec![number as u8 + 1; len], Vec::new());
            feedrace::io::append_frame(&record, &mut frame).unwrap();
            // Every fourth record may be harmed, so that no two faults touch.
            match harms.get(number / 4).filter(|_| number % 4 == 0) {
                None => kept.push(record),
                Some((harm, place)) => {
                    let place = place.index(frame.len() - 1) + 1;
                    match harm {
                        0 => frame[place] ^= 0x10,
                        1 => frame.truncate(place),
                        _ => frame.insert(place, 0xee),
                    }
                    offsets.push(Some(file.len() as u64));
                    lost += frame.len() as u64;
                }
            }
            file.extend(frame);
        }
        let repaired = folder.put("damaged", file).repair(folder.target("saved"), |_, _| ()).unwrap();
        prop_assert!(folder.read("saved") == kept);
        prop_assert_eq!(repaired.lost_bytes, lost);
        prop_assert_eq!(Vec::from_iter(faults(&folder, "damaged", None).iter().map(Error::offset)), offsets);
    }
}

#[test]
fn a_cut_file_is_one_fault_under_every_compression() {
    let folder = Folder::new();
    let records = Vec::from_iter((0..50_000_u32).map(u32::to_le_bytes));
    for name in ["plain", "in.gz", "in.zlib"] {
        let file = stored(&folder, name, &records);
        folder
            .put("cut", &file[..file.len() / 2 + 3])
            .repair(folder.target("saved"), |_, _| ())
            .unwrap();
        let (saved, faults) = (folder.read("saved"), faults(&folder, "cut", None));
        assert!(
            saved.len() > 20_000
                && saved.iter().eq(records[..saved.len()].iter().map(|record| &record[..]))
        );
        let [fault] = &faults[..] else { panic!("{faults:?}") };
        assert_eq!(
            (fault.kind(), fault.record()),
            (ErrorKind::Truncated, Some(saved.len() as u64))
        );
    }
}

#[test]
fn gzip_is_taken_up_again_at_the_next_member() {
    let folder = Folder::new();
    let mut members =
        ["a", "b", "c"].map(|record| stored(&folder, &format!("{record}.gz"), [record]));
    // The reserved type of block.
    members[1][10] |= 0b110;
    let repaired = folder.put("all", members.concat()).repair(folder.target("saved"), |_, _| ());
    assert_eq!((repaired.unwrap().faults, folder.read("saved")), (1, vec!["a".into(), "c".into()]));
}

#[test]
fn verify_goes_on_through_files_and_holds_records_to_a_spec() {
    let folder = Folder::new();
    let records =
        [Example::new().with("x", 1), Example::new(), Example::new().with("x", 2), Example::new()];
    let mut file = stored(&folder, "part-0", records.map(|record| record.to_bytes()));
    _ = folder.put("part-1", "id,name\n1,mill\n2,weir\n");
    let third = file.len() / 2;
    file[third] ^= 1;
    _ = folder.put("part-2", file);
    let faults = faults(&folder, "part-*", Some(&Spec::new().fixed::<i64>("x", [])));
    let found = Vec::from_iter(faults.iter().map(|fault| (fault.record().unwrap(), fault.kind())));
    let [missing, damaged] = [ErrorKind::MissingFeature, ErrorKind::BadLengthCrc];
    assert_eq!(
        found,
        [(1, missing), (3, missing), (0, damaged), (1, missing), (2, damaged), (3, missing)]
    );
    assert!(folder.source("part-1").repair(folder.target("saved"), |_, _| ()).is_err());
    assert_eq!(folder.names(), ["part-0", "part-1", "part-2"]);
}

#[test]
fn damage_to_a_parquet_file_is_an_error_or_spares_the_values() {
    let folder = Folder::new();
    let record = |id| Example::new().with("x", [id, 1]).with("y", "z").with("z", id as f32);
    _ = folder.write("in", (0..9).map(|id| record(id).to_bytes()));
    folder.convert("in", "sound.parquet").unwrap();
    let sound = std::fs::read(folder.path("sound.parquet")).unwrap();
    let footer = u32::from_le_bytes(sound[sound.len() - 8..][..4].try_into().unwrap());
    for place in 0..sound.len() {
        let mut file = sound.clone();
        file[place] ^= 0x55;
        let out = Target::stream("out", std::fs::File::create(folder.path("out")).unwrap());
        let how = Conversion { to: Some(Format::TfRecord), ..Conversion::default() };
        match folder.put("damaged.parquet", file).convert(&how, out) {
            Err(error) => assert!(error.file().is_some() && error.kind() != ErrorKind::Panic),
            // Names and types are in the footer, which has no checksum.
            Ok(_) if place >= sound.len() - 8 - footer as usize => {
                assert_eq!(folder.read("out").len(), 9, "{place}")
            }
            Ok(_) => assert_eq!(folder.read("out"), folder.read("in"), "{place}"),
        }
    }
}
