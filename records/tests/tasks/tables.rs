//! CSV as people save it.

use std::num::NonZero;

use feedrace::records::{Conversion, CsvOptions};
use feedrace::{DType, Spec};

use crate::support::{Folder, converted};

const CLEAN: &str = "id,name,flow\n007,\"Mill, Old\",1.5\n12,Bé,\n13,Weir,2\n";
const RECORDS: &str = r#"{"flow":[1.5],"id":["007"],"name":["Mill, Old"]}
{"id":["12"],"name":["Bé"]}
{"flow":[2.0],"id":["13"],"name":["Weir"]}
"#;

fn read(table: impl AsRef<[u8]>) -> Result<String, String> {
    converted("in.csv", table, &Conversion::default())
}

#[test]
fn untidy_files_give_the_clean_result() {
    let with = |delimiter| CLEAN.replace(", ", "<>").replace(',', delimiter).replace("<>", ", ");
    let tables = [
        CLEAN.into(),
        format!("\u{feff}{CLEAN}"),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace('\n', "\r\r\n"),
        CLEAN.replace('\n', " \n\n  \n,,\n"),
        CLEAN.replace('\n', ",\n"),
        CLEAN.trim_end().into(),
        with(";"),
        with("\t"),
        with("|"),
        with(" , "),
        format!("sep=;\r\n{}", with(";")),
        format!("Mills\n{CLEAN}"),
        format!("Mills;;\n;;\n{}", with(";")),
        format!("Exported by,me\nOn,Monday\n\n{CLEAN}"),
        format!("# mills, weirs\n{CLEAN}"),
    ];
    for table in tables {
        assert_eq!(read(&table).as_deref(), Ok(RECORDS), "{table:?}");
    }
    let utf16 =
        Vec::from_iter(format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes));
    assert_eq!(read(utf16).as_deref(), Ok(RECORDS));
}

#[test]
fn a_long_cell_that_only_looks_like_a_list_of_numbers_is_text() {
    for item in ["2020-01-01", "007"] {
        let cell = format!("[{}]", [item; 400].join(", "));
        assert_eq!(read(format!("x\n\"{cell}\"\n")), Ok(format!("{{\"x\":[\"{cell}\"]}}\n")));
    }
}

#[test]
fn cells_are_typed_by_their_whole_column() {
    let cases = [
        ("x\n1\n2.5\n", r#"{"x":[1.0]} {"x":[2.5]}"#),
        ("x\n1\nA7\n", r#"{"x":["1"]} {"x":["A7"]}"#),
        ("x\n10\n07\n11\n", r#"{"x":["10"]} {"x":["07"]} {"x":["11"]}"#),
        ("x\nTRUE\nfalse\n", r#"{"x":[1]} {"x":[0]}"#),
        ("x\nNA\nSE\n", r#"{"x":["NA"]} {"x":["SE"]}"#),
        (
            "x\n99999999999999999999\n+4917012345\n",
            r#"{"x":["99999999999999999999"]} {"x":["+4917012345"]}"#,
        ),
        ("x\n2024-01-02\n10.0.100.200\n", r#"{"x":["2024-01-02"]} {"x":["10.0.100.200"]}"#),
        ("x\n\"[1, 2]\"\n3\n", r#"{"x":[1,2]} {"x":[3]}"#),
        ("x\n[1]\nsee [2]\n", r#"{"x":["[1]"]} {"x":["see [2]"]}"#),
        ("x\n\" a \"\n5'10\"\n", r#"{"x":[" a "]} {"x":["5'10\""]}"#),
        (",x\n0,5\n", r#"{"index":[0],"x":[5]}"#),
        ("\"a\nb\"\nx\ny\n", r#"{"a\nb":["x"]} {"a\nb":["y"]}"#),
        ("x;y\n1.234;a\n1.5;b\n", r#"{"x":[1.234],"y":["a"]} {"x":[1.5],"y":["b"]}"#),
        ("x,y\n1.234,0e-99\n", r#"{"x":[1.234],"y":[0.0]}"#),
        ("#id,y\na,b\n", r##"{"#id":["a"],"y":["b"]}"##),
        ("# of mills\n1\n", r##"{"# of mills":[1]}"##),
        ("# a note\nx\n1\n", r#"{"x":[1]}"#),
        ("x\n1\n\"\"\n\n2\n", r#"{"x":[1]} {} {"x":[2]}"#),
        ("x,y\n", ""),
        ("", ""),
    ];
    for (table, records) in cases {
        assert_eq!(read(table).unwrap().trim_end().replace('\n', " "), records);
    }
}

#[test]
fn what_is_ambiguous_gets_a_message_with_its_line() {
    let cases: [(&[u8], _, _); _] = [
        (b"a,b\n1,2\n3\n", "line 3", "expected 2 cells, found 1 cell"),
        (b"a,b\nx,y\nx,y,z\nx,y\n", "line 3", "found 3 cells"),
        (b"a,,b\n1,2,3\n", "line 2", "column 2 has a value but no name"),
        (b"a,a\n1,2\n", "line 1", "two columns"),
        (b"1,2\n3,4\n", "line 1", "--columns"),
        (b"Title\na,b\nx,y\n", "line 2", "--start-line"),
        (b"Title\n\na\n1\n2\n", "line 1", "title"),
        (b"a,b\n\"x\ny\",1\n2,\"z\n3,4\n", "line 4", "quote"),
        (b"a,b\n1,caf\xe9\n", "line 2", "UTF-8"),
        (b"a;b\n1,5;2\n", "line 2", "--decimal-comma"),
        (b"a,b\n1,2\nn/a,3\n", "line 3", "--null"),
        (b"a,b\nkg,m\n1,2\n", "line 2", "units"),
        (b"a,b\n1,2\na,b\n3,4\n", "line 3", "repeats the header"),
        (b"a,b\n1,2\n3,4\nTotal,6\n", "line 4", "totals"),
        (b"a\n0.5\n16777217\n", "line 3", "would round"),
        (b"a,b\n\"Hi\" she said,1\n", "line 2", "--no-quotes"),
        (b"a,b\nx,y\n\xef\xbb\xbfa,b\nz,w\n", "line 3", "repeats the header"),
        (b"a\n1.5\nabout 3.5\n2\n", "line 3", "--dtype"),
        (b"a\n1\n2\ntrue\n", "line 4", "--dtype"),
        (b"a\n1.5\n2\n03.5\n", "line 4", "--dtype"),
        (b"a;b\n1,5;x\n2,5;y\nk.A.;z\n", "line 4", "--null"),
        (b"a\n[1]\n[nan]\n[2]\n", "line 3", "--dtype"),
        (b"a\n1e39\n", "line 2", "does not fit float32"),
        (b"a\n0.0\n0e5\n1e-60\n", "line 4", "to 0"),
        (b"a\n\"[0.5,-1e-400]\"\n", "line 2", "to 0"),
        (b"a;b\n950;0.5\n1.234;x.y\n", "line 3", "thousands"),
        (b"a;b,c\nx;y,z\n", "line 1", "--delimiter"),
        (b"# name\nalice\n", "line 2", "line 1; pass --start-line"),
        (b"# name\nalice\n\nbob\n", "line 2", "line 1; pass --start-line"),
        (b"# mills, weirs\nname,river\nAbbey,Avon\n", "line 1", "a comment or the header"),
    ];
    for (table, line, cause) in cases {
        let message = read(table).unwrap_err();
        assert!(
            message.starts_with(&format!("in.csv, {line}")) && message.contains(cause),
            "{message}"
        );
    }
}

#[test]
fn options_settle_each_doubt() {
    let none = CsvOptions::default;
    let cases = [
        (
            "Title\na,b\nx,y\n",
            CsvOptions { start_line: NonZero::new(2), ..none() },
            r#"{"a":["x"],"b":["y"]}"#,
        ),
        (
            "1,2\n",
            CsvOptions { columns: vec!["a".into(), "b".into()], ..none() },
            r#"{"a":[1],"b":[2]}"#,
        ),
        (
            "a;b\n1.234;-1.234.567,5\n",
            CsvOptions { decimal_comma: true, ..none() },
            r#"{"a":[1234],"b":[-1234567.5]}"#,
        ),
        ("a:b\n1:2\n", CsvOptions { delimiter: Some(b':'), ..none() }, r#"{"a":[1],"b":[2]}"#),
        ("a\n\"x\" y\n", CsvOptions { no_quotes: true, ..none() }, r#"{"a":["\"x\" y"]}"#),
    ];
    for (table, csv, record) in cases {
        assert_eq!(
            converted("in.csv", table, &Conversion { csv, ..<_>::default() }).unwrap().trim_end(),
            record
        );
    }
    let stated = |dtype| {
        converted(
            "in.csv",
            "a\n12.0\n1.5\n",
            &Conversion { dtypes: vec![("a".into(), dtype)], ..<_>::default() },
        )
    };
    assert_eq!(stated(DType::Bytes).unwrap(), "{\"a\":[\"12.0\"]}\n{\"a\":[\"1.5\"]}\n");
    assert_eq!(
        stated(DType::Int64).unwrap_err(),
        r#"in.csv, line 3, feature "a": "1.5" does not fit int64"#
    );
}

#[test]
fn lines_are_counted_through_many_blocks() {
    for row in ["1,x\r\n", "1,\"x\r\ny\"\r\n", "1,x\r"] {
        let table = format!("a,b\n{}1\n", row.repeat(150_000));
        let line = 2 + 150_000 * row.matches('\r').count();
        assert!(read(table).unwrap_err().starts_with(&format!("in.csv, line {line}:")), "{row:?}");
    }
}

#[test]
fn a_dtype_is_stated_only_for_a_key_that_is_there() {
    let how = |key: &str| Conversion { dtypes: vec![(key.into(), DType::Bytes)], ..<_>::default() };
    for (name, content) in [("in.csv", "zip\n1\n2\nx\n"), ("in.jsonl", r#"{"zip":"1"}"#)] {
        assert!(converted(name, content, &how("zip")).unwrap().starts_with(r#"{"zip":["1"]}"#));
        assert!(converted(name, content, &how("Zip")).unwrap_err().contains("the input lacks"));
    }
}

#[test]
fn a_misspelt_key_is_refused_in_parquet_and_beside_a_spec() {
    let folder = Folder::new();
    _ = folder.put("in.jsonl", r#"{"zip":1}"#);
    folder.convert("in.jsonl", "in.parquet").unwrap();
    for (name, spec) in [("in.parquet", None), ("in.jsonl", Some(Spec::new().varlen::<f32>("zip")))]
    {
        let convert = |key: &str| {
            let dtypes = vec![(key.into(), DType::Float32)];
            let how = Conversion { spec: spec.clone(), dtypes, ..<_>::default() };
            folder.source(name).convert(&how, folder.target("out"))
        };
        assert_eq!(convert("Zip").unwrap_err().feature(), Some("Zip"));
        convert("zip").unwrap();
    }
    let csv = CsvOptions { nulls: vec!["NA".into()], ..<_>::default() };
    assert!(converted("in.jsonl", "{}", &Conversion { csv, ..<_>::default() }).is_err());
}

#[test]
fn only_float32_by_name_settles_that_a_point_is_decimal_or_that_a_number_may_vanish() {
    let stated = |dtype| Conversion { dtypes: vec![("a".into(), dtype)], ..<_>::default() };
    let first_value =
        |table, how| converted("in.csv", table, &how).map(|line| line[5..10].to_owned());
    assert_eq!(first_value("a;b\n1.000;2\n", stated(DType::Float32)).unwrap(), "[1.0]");
    assert_eq!(first_value("a\n1e-60\n", stated(DType::Float32)).unwrap(), "[0.0]");
    assert!(first_value("a\n1e-400\n", stated(DType::Int64)).is_err());
    let spec = Conversion { spec: Some(Spec::new().varlen::<f32>("a")), ..<_>::default() };
    for how in [stated(DType::Int64), spec] {
        assert!(first_value("a;b\n1.000;2\n", how).unwrap_err().contains("thousands"));
    }
}

#[test]
fn tsv_is_split_only_at_tabs() {
    let read = |table| converted("in.tsv", table, &Conversion::default());
    assert_eq!(
        read("at\nRome, IT\n4, Rue").unwrap(),
        "{\"at\":[\"Rome, IT\"]}\n{\"at\":[\"4, Rue\"]}\n"
    );
    assert_eq!(read("a,b\tc\nx,y\tz").unwrap(), "{\"a,b\":[\"x,y\"],\"c\":[\"z\"]}\n");
    assert!(read("last, first\nLee, Ann").unwrap_err().contains("may be tab or ','"));
}
