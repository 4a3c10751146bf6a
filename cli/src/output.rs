//! Results to stdout, failures to stderr, and the exit status.

use std::io::{self, Write};

use feedrace::{Error, ErrorKind};

pub(crate) enum Failure {
    Data(Error),
    Call(Error),
    Output(io::Error),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error.kind() {
            ErrorKind::BadSpec | ErrorKind::InvalidArgument => Self::Call(error),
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
    let (status, message) = match outcome {
        Ok(()) => return 0,
        // The reader has seen enough, as `head` does.
        Err(Failure::Output(error)) if error.kind() == io::ErrorKind::BrokenPipe => {
            return 0;
        }
        Err(Failure::Output(error)) => (1, format!("cannot write the output: {error}")),
        Err(Failure::Data(error)) => (1, error.to_string()),
        Err(Failure::Call(error)) => (2, error.to_string()),
    };
    // If stderr is closed too, the status is all that is left to say it.
    _ = writeln!(io::stderr(), "feedrace: {message}");
    status
}
