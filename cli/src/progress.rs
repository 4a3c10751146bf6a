//! The progress bar, on stderr if that is a terminal.

use std::io::{IsTerminal, stderr};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use feedrace::records::{Progress, Source};
use indicatif::{ProgressBar, ProgressStyle};

/// A task that ends sooner shows no bar.
const DELAY: Duration = Duration::from_millis(200);
const WITH_TOTAL: &str =
    "{wide_bar} {decimal_bytes} of {decimal_total_bytes}, {decimal_bytes_per_sec}, {eta} left";
const WITHOUT_TOTAL: &str = "{spinner} {decimal_bytes}, {decimal_bytes_per_sec}";

enum State {
    /// Nothing is on the screen, and nothing will be until a while after this.
    Hidden(Option<Instant>),
    Shown(ProgressBar),
}

static STATE: Mutex<State> = Mutex::new(State::Hidden(None));

pub(crate) fn watch(source: Source) -> Source {
    if stderr().is_terminal() { source.watched_by(show) } else { source }
}

/// Makes room for other output. The bar comes back if the task goes on.
pub(crate) fn clear() {
    if let State::Shown(bar) = std::mem::replace(&mut *state(), State::Hidden(None)) {
        bar.finish_and_clear();
    }
}

fn show(Progress { bytes, total_bytes, .. }: Progress) {
    let mut state = state();
    match &mut *state {
        State::Hidden(since) => {
            if since.get_or_insert_with(Instant::now).elapsed() > DELAY {
                let template = if total_bytes.is_some() { WITH_TOTAL } else { WITHOUT_TOTAL };
                let style =
                    ProgressStyle::with_template(template).expect("the templates are valid");
                let bar = total_bytes.map_or_else(ProgressBar::no_length, ProgressBar::new);
                *state = State::Shown(bar.with_style(style).with_position(bytes));
            }
        }
        State::Shown(bar) => {
            if bytes < bar.position() {
                bar.reset();
            }
            bar.set_position(bytes);
        }
    }
}

fn state() -> MutexGuard<'static, State> {
    STATE.lock().unwrap_or_else(PoisonError::into_inner)
}
