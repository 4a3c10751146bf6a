//! Writes, into the folder that it is given, the files that `test_tensorflow.py` reads.

use std::path::PathBuf;

use feedrace::Feature;
use feedrace::prelude::*;

fn main() -> Result<()> {
    let folder = PathBuf::from(std::env::args_os().nth(1).expect("a folder to write into"));
    let rows = Ragged::from_rows([vec![], vec![1_i64, 3], vec![5]]);
    let example = Example::new()
        .with_ragged("rows", &rows)
        .with_ragged("deep", &rows.clone().nest([0, 2, 3])?)
        .with("label", 200)
        .with("", [i64::MIN, i64::MAX])
        .with("no_list", Feature::default())
        .with("blob", vec![0xff_u8, 0]);
    let episode = SequenceExample::new()
        .with("robot", "arm")
        .with_steps("position", [[0.5, 1.5], [2.5, -0.25]])
        .with_steps("no_steps", Vec::<f32>::new());

    for name in ["example", "example.gz", "example.zlib"] {
        let mut writer = RecordWriter::create(folder.join(name))?;
        writer.write_message(&example)?;
        writer.finish()?;
    }
    let mut writer = ShardedWriter::create(folder.join("episodes@2"))?;
    (0..3).try_for_each(|_| writer.write_message(&episode))?;
    writer.finish().map(drop)
}
