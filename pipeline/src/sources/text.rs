//! `text_lines`.

use feedrace_io::Files;
use feedrace_ops::Bytes;

use super::reading::Format;
use crate::Dataset;

impl Dataset<Bytes> {
    /// The lines of text files, one file after another, without their `\n` or `\r\n`.
    ///
    /// Gzip is told from the content, and a UTF-8 byte-order mark is left out. An error's record
    /// is its line, counted from zero. Like [`tfrecord`](Self::tfrecord), this resumes without a
    /// replay, and [`for_rank`](Self::for_rank) divides even a single file.
    ///
    /// ```
    /// use feedrace::prelude::*;
    ///
    /// # let folder = tempfile::tempdir()?;
    /// let path = folder.path().join("words.txt");
    /// std::fs::write(&path, "mill\r\nrace")?;
    /// assert_eq!(Dataset::text_lines(&path).iter().collect::<Result<Vec<_>>>()?, ["mill", "race"]);
    /// # Result::<()>::Ok(())
    /// ```
    pub fn text_lines(files: impl Into<Files>) -> Self {
        Self::text_lines_after(files, 0)
    }

    /// As [`text_lines`](Self::text_lines), leaving out the first `header` lines of each file.
    ///
    /// ```
    /// use feedrace::prelude::*;
    ///
    /// # let folder = tempfile::tempdir()?;
    /// let path = folder.path().join("ages.csv");
    /// std::fs::write(&path, "name,age\nAda,36\n")?;
    /// assert_eq!(Dataset::text_lines_after(&path, 1).get_single_element()?, "Ada,36");
    /// # Result::<()>::Ok(())
    /// ```
    pub fn text_lines_after(files: impl Into<Files>, header: u64) -> Self {
        let files = files.into().with_text_files();
        Self::read_files(format!("text_lines({header})"), files, Format::Lines { header })
    }
}
