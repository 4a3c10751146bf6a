//! Results to stdout, messages to stderr, and the exit status.

use std::fmt::Display;
use std::io::{self, BufWriter, IsTerminal, Write};

use feedrace::{Error, ErrorKind};

use crate::progress;

pub(crate) enum Failure {
    Data(Error),
    Call(Error),
    Output(io::Error),
    /// The data is bad, and all has been said about it.
    Reported,
}

impl Failure {
    pub(crate) fn call(message: impl Display) -> Self {
        Self::Call(Error::new(ErrorKind::InvalidArgument, message))
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let cause = error.cause().and_then(|cause| cause.downcast_ref::<io::Error>());
        match (error.kind(), cause.map(io::Error::kind)) {
            (_, Some(closed @ io::ErrorKind::BrokenPipe)) => Self::Output(closed.into()),
            (ErrorKind::BadSpec | ErrorKind::InvalidArgument, _) => Self::Call(error),
            _ => Self::Data(error),
        }
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Output(error)
    }
}

pub(crate) fn conclude(outcome: Result<(), Failure>) -> u8 {
    progress::clear();
    let (status, message) = match outcome {
        Ok(()) => return 0,
        // The reader has seen enough, as `head` does.
        Err(Failure::Output(error)) if error.kind() == io::ErrorKind::BrokenPipe => {
            return 0;
        }
        Err(Failure::Reported) => return 1,
        Err(Failure::Output(error)) => (1, format!("cannot write the output: {error}")),
        Err(Failure::Data(error)) => (1, error.to_string()),
        Err(Failure::Call(error)) => (2, error.to_string()),
    };
    say(format_args!("feedrace: {message}"));
    status
}

/// Writes a line to stderr. If that is closed, the status is all that is left to say anything.
pub(crate) fn say(message: impl Display) {
    progress::clear();
    _ = Tamed::new(BufWriter::new(io::stderr())).write_all(format!("{message}\n").as_bytes());
}

/// Writes a result and a line end to stdout.
pub(crate) fn print(result: impl Display) -> io::Result<()> {
    progress::clear();
    let mut out = stdout();
    out.write_all(format!("{result}\n").as_bytes()).and_then(|()| out.flush())
}

/// The standard output, through which no control character reaches a terminal.
pub(crate) fn stdout() -> Box<dyn Write> {
    match io::stdout().lock() {
        terminal if terminal.is_terminal() => Box::new(Tamed::new(terminal)),
        out => Box::new(out),
    }
}

/// Writes control characters other than tabs and line feeds as JSON escapes them.
struct Tamed<W> {
    out: W,
    /// The start of a character, whose end the next write brings.
    unfinished: Vec<u8>,
}

impl<W> Tamed<W> {
    fn new(out: W) -> Self {
        Self { out, unfinished: Vec::new() }
    }
}

impl<W: Write> Write for Tamed<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut whole = [std::mem::take(&mut self.unfinished).as_slice(), bytes].concat();
        let unfinished = whole.utf8_chunks().last().map_or(0, |chunk| chunk.invalid().len());
        self.unfinished = whole.split_off(whole.len() - unfinished);
        let mut tamed = String::with_capacity(whole.len());
        for letter in String::from_utf8_lossy(&whole).chars() {
            match letter.is_control() && !matches!(letter, '\n' | '\t') {
                true => tamed += &format!("\\u{:04x}", u32::from(letter)),
                false => tamed.push(letter),
            }
        }
        self.out.write_all(tamed.as_bytes()).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_characters_are_escaped_however_the_writes_divide_them() {
        for size in 1..5 {
            let mut tamed = Tamed::new(Vec::new());
            let text = "é\u{1b}[2J\u{9b}\t水\r\n".as_bytes();
            text.chunks(size).for_each(|part| tamed.write_all(part).unwrap());
            assert_eq!(String::from_utf8(tamed.out).unwrap(), "é\\u001b[2J\\u009b\t水\\u000d\n");
        }
    }
}
