//! `decode_csv`, which is `parse` with another schema.

use feedrace_io::{Csv, CsvDecoder};
use feedrace_ops::{Bytes, Features};

use super::parse::Parse;
use super::record_parser::Schema;
use crate::Dataset;
use crate::random::fingerprint;
use crate::stage::Plan;

impl Dataset<Bytes> {
    /// Decodes each line of CSV into a scalar for each column, on all threads; see [`Csv`].
    ///
    /// Follow it with [`batch`](Self::batch) for the fastest path. A bad line costs only itself,
    /// and its error names its file, its line as a record counted from zero, and its column.
    ///
    /// ```
    /// use feedrace::prelude::*;
    ///
    /// # let folder = tempfile::tempdir()?;
    /// let path = folder.path().join("ages.csv");
    /// std::fs::write(&path, "name,age\r\nAda,36\r\nAlan,41\r\n")?;
    /// let csv = Csv::new().column::<Bytes>("name").column::<i32>("age");
    /// let batch = Dataset::text_lines_after(path, 1).decode_csv(csv).batch(8).get_single_element()?;
    /// assert_eq!(batch.dense::<i32>("age")?.as_slice(), [36, 41]);
    /// # Result::<()>::Ok(())
    /// ```
    pub fn decode_csv(self, csv: Csv) -> Dataset<Features> {
        let element = csv.element_spec();
        self.decoded(csv).giving(element)
    }
}

impl Dataset<Vec<Bytes>> {
    /// Decodes each batch of lines into a vector for each column. A bad line costs its whole batch.
    ///
    /// ```
    /// use feedrace::prelude::*;
    ///
    /// let lines = Dataset::from_iter(["1;2", "3;4"].map(Bytes::from)).batch(2);
    /// let batch = lines.decode_csv(Csv::new().delimiter(b';').skip(1).column::<f32>("y"));
    /// assert_eq!(batch.get_single_element()?.dense::<f32>("y")?.as_slice(), [2.0, 4.0]);
    /// # Result::<()>::Ok(())
    /// ```
    pub fn decode_csv(self, csv: Csv) -> Dataset<Features> {
        let element = csv.element_spec().batched(self.outline.element().row_count());
        self.decoded(csv).giving(element)
    }
}

impl<T: Send + 'static> Dataset<T> {
    fn decoded(self, csv: Csv) -> Dataset<Features>
    where
        Parse<T>: Plan<Features>,
    {
        let label = format!("decode_csv(columns {:012x})", fingerprint(csv.to_string().bytes()));
        let check = CsvDecoder::new(&csv);
        self.mapping(label, |input| Parse::new(input, Schema::Csv(csv))).provided(check)
    }
}
