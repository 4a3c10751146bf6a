//! `feedrace tfds`, as a script sees it.

use std::process::Command;

use serde_json::{Value, json};

/// The status, stdout and stderr of the command on the sample folder.
fn tfds(arguments: &str) -> (i32, String, String) {
    let folder = feedrace::tfds::sample().unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_feedrace"));
    command.current_dir(&folder).args(["tfds", "."]).args(arguments.split_whitespace());
    let output = command.output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
}

fn lines(arguments: &str) -> Vec<Value> {
    tfds(arguments).1.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn it_describes_a_folder() {
    let expected = "reach:1.0.0 in .\n\nSplits\n  train: 10 in 2 shards\n\n\
                    Features\n  steps/action: Tensor, dense float32 [?, 2]\n";
    assert_eq!(tfds("--features steps/action"), (0, expected.into(), String::new()));
    let facts = lines("--json").remove(0);
    assert_eq!(facts["splits"]["train"], json!({"examples": 10, "shard_lengths": [6, 4]}));
    assert_eq!(facts["features"]["steps/observation/image"]["shape"], json!([null, 1, 1, 3]));
    assert_eq!(facts["features"]["task"]["classes"], 2);
}

#[test]
fn it_prints_examples_and_steps() {
    let examples = lines("--split train[7:] -n 2");
    assert_eq!(examples.len(), 2);
    assert_eq!(examples[1]["id"]["values"], json!([8]));
    assert_eq!(examples[0]["steps"]["observation"]["image"]["values"], json!(vec![200; 9]));
    let steps = lines("--split train[:2] --steps --without steps/observation");
    assert_eq!(steps.len(), 6);
    assert_eq!(steps[5]["is_last"]["values"], json!([true]));
    assert_eq!(steps[5]["episode"]["id"]["values"], json!([1]));
}

#[test]
fn a_wrong_split_or_feature_is_a_wrong_call() {
    for (arguments, message) in [("--split test", "no such split"), ("-f nope", "no such feature")]
    {
        let (status, _, stderr) = tfds(arguments);
        assert!(status == 2 && stderr.contains(message), "{status}: {stderr}");
    }
}
