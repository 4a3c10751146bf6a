//! The memory of this process, on Linux.

use feedrace::BoxError;

/// `VmRSS` is what is resident now, and `VmHWM` the most that has been.
pub(crate) fn megabytes(field: &str) -> Result<f64, BoxError> {
    let status = std::fs::read_to_string("/proc/self/status")?;
    let line = status.lines().find_map(|line| line.strip_prefix(field)).ok_or("no such field")?;
    Ok(line.trim_matches(|letter: char| !letter.is_ascii_digit()).parse::<f64>()? * 1024.0 / 1e6)
}
