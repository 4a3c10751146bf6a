//! `decode_csv`.

use feedrace::prelude::*;

use crate::resume::assert_resumes_everywhere;
use crate::support::{only_error, outcomes};

fn people() -> Csv {
    Csv::new().column::<Bytes>("name").column_or("age", -1_i32).na_value("NA")
}

fn decode(csv: Csv, line: &'static str) -> Result<Features> {
    Dataset::from_tensors(Bytes::from(line)).decode_csv(csv).get_single_element()
}

#[test]
fn cells_are_read_as_people_save_them() {
    let cases = [
        ("Ada,36", "Ada", 36),
        ("Ada, 36 \r\n", "Ada", 36),
        (r#""Lovelace, Ada","36""#, "Lovelace, Ada", 36),
        (r#""""A"" ""d"" a",+1"#, r#""A" "d" a"#, 1),
        (
            "a name that is longer than sixteen bytes,",
            "a name that is longer than sixteen bytes",
            -1,
        ),
        ("\"two\nlines\",\"\"", "two\nlines", -1),
        ("Åsa,NA", "Åsa", -1),
    ];
    for (line, name, age) in cases {
        let expected = Features::new()
            .with("name", Dense::scalar(Bytes::from(name)))
            .with("age", Dense::scalar(age));
        assert_eq!(decode(people(), line).unwrap(), expected);
    }
    let inches =
        decode(people().without_quoting().delimiter(b'\t').ignore_rest(), "\"5,\t1\tx").unwrap();
    assert_eq!(&inches.dense::<Bytes>("name").unwrap()[0], b"\"5,");
}

#[test]
fn what_could_be_misread_is_an_error() {
    let cases = [
        ("", "blank"),
        (" \r", "blank"),
        (",", "column 1 is empty"),
        ("Ada;36", "expected 2 cells with ',' between them, found 1"),
        ("Ada,36,", "found 3"),
        ("Ada,3.5", r#"column 2, "3.5", is not a valid int32"#),
        ("Ada,99999999999", "not a valid int32"),
        ("Name,Age", "skips a header"),
        (r#""Ada,36"#, "column 1 does not end with its closing quote"),
        (r#""Ada"",36"#, "closing quote"),
        (r#""A"da,36"#, "closing quote"),
        (r#""A"d"a",36"#, "closing quote"),
        (r#"Ada,""#, "column 2 does not end"),
        (r#"Lovelace",36"#, "has a quote"),
        ("Ada,36\rAlan,41", "line end"),
    ];
    for (line, reason) in cases {
        let error = decode(people(), line).unwrap_err();
        assert!(error.message().contains(reason), "{line}: {error}");
    }
    let words = || Csv::new().column::<Bytes>("word");
    assert!(
        decode(words(), "word").is_err() && decode(words().allow_names_as_cells(), "word").is_ok()
    );
    for csv in [
        Csv::new(),
        people().delimiter(b'"'),
        people().column::<f32>("age"),
        words().column::<bool>("b"),
    ] {
        assert_eq!(decode(csv, "a").unwrap_err().kind(), ErrorKind::BadSpec);
    }
}

#[test]
fn a_bad_line_is_named_and_costs_only_itself() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("people.csv");
    let line = |n| if n == 17 { "Eve,old\r\n".into() } else { format!("\"P, {n}\",{n}\r\n") };
    std::fs::write(&path, format!("\u{feff}name,age\r\n{}", (1..40).map(line).collect::<String>()))
        .unwrap();
    let lines = || Dataset::text_lines_after(&path, 1);
    let fused = || lines().decode_csv(people()).batch(5);
    for error in [fused(), lines().batch(5).decode_csv(people())].iter().map(only_error) {
        assert_eq!(
            (error.file(), error.record(), error.feature()),
            (path.to_str(), Some(17), Some("age"))
        );
    }
    assert_eq!(outcomes(fused()), outcomes(lines().decode_csv(people()).prefetch(1).batch(5)));
    assert_eq!(fused().iter().flatten().filter_map(|batch| batch.batch_size()).sum::<usize>(), 38);
    assert_resumes_everywhere(fused);
}
