//! Long runs, many files, a full disk and inputs past the limits, each in a constrained process.
//!
//! `cargo test --test load` runs short forms. `-- full [NAME]` runs the whole load.

#[cfg(target_os = "linux")]
mod full_disk;
#[cfg(target_os = "linux")]
mod limits;
#[cfg(target_os = "linux")]
mod soak;

#[cfg(not(target_os = "linux"))]
fn main() {
    println!("SKIPPED: the load tests read /proc, and so need Linux");
}

#[cfg(target_os = "linux")]
fn main() -> Result<(), feedrace::BoxError> {
    use std::env;
    use std::path::Path;
    use std::process::Command;

    /// Holds the name of the check, in the process that is to run it.
    const CHECK: &str = "FEEDRACE_LOAD_CHECK";
    type Check = fn(&Path, bool) -> feedrace::Result<()>;
    // With the shell's limits for each: open files, kilobytes of memory, and blocks in a file.
    let checks: [(&str, &str, Check); 5] = [
        ("epochs", "ulimit -n 256", soak::epochs),
        ("streams", "ulimit -n 256", soak::dropped_streams),
        ("shards", "ulimit -n 256", soak::many_shards),
        ("limits", "ulimit -d 500000", limits::are_refused),
        ("full-disk", "trap '' XFSZ; ulimit -f 1024", full_disk::leaves_nothing),
    ];

    let words: Vec<_> = env::args().skip(1).collect();
    let is_given = |word: &str| words.iter().any(|given| given == word);
    let is_any_named = checks.iter().any(|(name, ..)| is_given(name));
    for (name, limits, check) in checks {
        match env::var(CHECK) {
            Ok(own) if own == name => check(tempfile::tempdir()?.path(), is_given("full"))?,
            Err(_) if is_given(name) || !is_any_named => {
                let mut shell = Command::new("sh");
                shell.args(["-c", &format!("{limits}; exec \"$0\" \"$@\"")]).env(CHECK, name);
                let status = shell.arg(env::current_exe()?).args(&words).status()?;
                assert!(status.success(), "{name} failed");
                println!("load {name} ... ok");
            }
            _ => {}
        }
    }
    Ok(())
}
