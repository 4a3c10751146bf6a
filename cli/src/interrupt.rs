//! Leaving no unfinished files behind after Ctrl-C or `kill`.

/// Starts to watch for signals. If that fails, hidden files may be left, as after `kill -9`.
#[cfg(unix)]
pub(crate) fn clean_up_on_signals() {
    use signal_hook::consts::{SIGINT, SIGTERM};
    use signal_hook::iterator::Signals;
    use signal_hook::low_level::emulate_default_handler;

    let Ok(mut signals) = Signals::new([SIGINT, SIGTERM]) else { return };
    std::thread::spawn(move || {
        for signal in &mut signals {
            feedrace_io::Scratch::remove_all_then(|| _ = emulate_default_handler(signal));
        }
    });
}

#[cfg(not(unix))]
pub(crate) fn clean_up_on_signals() {}
