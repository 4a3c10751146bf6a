//! The arguments and the printing that the examples of loops share.

use std::fmt::Display;
use std::io::Write;

use feedrace::prelude::*;

/// The floats under KEY in each record of FILE, as given in the shell.
pub(crate) fn float_lists() -> Dataset<Dense<f32>> {
    let Ok([file, key]) = <[String; 2]>::try_from(std::env::args().skip(1).collect::<Vec<_>>())
    else {
        eprintln!("Give a TFRecord FILE of Examples, and the KEY of a list of floats in them.");
        std::process::exit(2);
    };
    let spec = Spec::new().fixed_sequence::<f32>(&key, []);
    Dataset::tfrecord(file)
        .parse(spec)
        .try_map(move |mut features| features.take(&key)?.into_dense())
}

/// Prints each element, until the first error or until the reader has seen enough.
pub(crate) fn print<T: Display + Send + 'static>(dataset: Dataset<T>) -> Result<()> {
    let mut out = std::io::stdout().lock();
    for element in dataset {
        match writeln!(out, "{}", element?) {
            Err(error) if error.kind() == std::io::ErrorKind::BrokenPipe => break,
            written => written?,
        }
    }
    Ok(())
}
