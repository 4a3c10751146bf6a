//! The examples that run on a file given in the shell.

use std::process::Command;

use feedrace::prelude::*;

use crate::support::write;

#[test]
fn the_loop_examples_print_their_results() {
    let folder = tempfile::tempdir().unwrap();
    let episodes = [vec![0.0, 1.0, 100.0, 0.0, 0.0], vec![], vec![4.0]];
    let file =
        write(folder.path(), "file", episodes.map(|x| Example::new().with("x", x).to_bytes()));
    let run = |example| {
        let mut cargo = Command::new(env!("CARGO"));
        // Some build scripts watch these, and all that depends on them would be built again.
        let is_own =
            |name: &String| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_");
        for name in std::env::vars().map(|(name, _)| name).filter(is_own) {
            cargo.env_remove(name);
        }
        let output = cargo
            .args(["run", "--quiet", "--example", example])
            .arg(&file)
            .arg("x")
            .output()
            .unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    };
    assert_eq!(run("returns"), "[99.0, 100.0, 100.0, 0.0, 0.0]\n[]\n[4.0]\n");
    assert_eq!(run("windows"), "[[0.0, 1.0, 100.0], [100.0, 0.0, 0.0], [0.0]]\n[]\n[[4.0]]\n");
    assert!(run("running_stats").ends_with("count 6, mean 17.500, deviation 36.922\n"));
    let shapes: Vec<_> = run("loop_shapes").split_whitespace().map(String::from).collect();
    assert_eq!(
        shapes.join(" "),
        "while/pairs 0 [2, 2] while/sums 0 [2] while/pairs 1 [1, 2] while/sums 1 [1]"
    );
}
