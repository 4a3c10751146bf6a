//! The formats of record that become features, behind one parser, so that they share their stages.

use feedrace_io::{Csv, CsvDecoder, Parser, Spec, tfds};
use feedrace_ops::{Bytes, DType, ElementSpec, Error, Features, Result};

pub(super) enum Schema {
    Example(Spec),
    Csv(Csv),
    Tfds(Vec<tfds::Feature>),
}

impl Schema {
    /// Whether features may go on sharing their record's memory.
    pub(super) fn shares_records(&self) -> bool {
        match self {
            Self::Example(spec) => spec.outputs().any(|(_, output)| output.dtype == DType::Bytes),
            Self::Csv(_) => false,
            Self::Tfds(features) => features.iter().any(|feature| match feature.spec() {
                ElementSpec::Tensor(tensor) => tensor.dtype == DType::Bytes,
                _ => true,
            }),
        }
    }
}

pub(super) enum RecordParser {
    Example(Box<Parser>),
    Csv(Box<CsvDecoder>),
    Tfds(Box<tfds::Decoder>),
}

impl RecordParser {
    pub(super) fn new(schema: &Schema) -> Result<Self> {
        Ok(match schema {
            Schema::Example(spec) => Self::Example(Parser::new(spec)?.into()),
            Schema::Csv(csv) => Self::Csv(CsvDecoder::new(csv)?.into()),
            Schema::Tfds(features) => Self::Tfds(tfds::Decoder::new(features)?.into()),
        })
    }

    #[inline]
    pub(super) fn parse(&mut self, record: &Bytes) -> Result<Features> {
        match self {
            Self::Example(parser) => parser.parse(record),
            Self::Csv(decoder) => decoder.decode(record),
            Self::Tfds(decoder) => decoder.decode(record),
        }
    }

    pub(super) fn parse_batch(&mut self, records: &[Bytes]) -> Result<Features> {
        match self {
            Self::Example(parser) => parser.parse_batch(records),
            Self::Csv(decoder) => decoder.decode_batch(records),
            Self::Tfds(decoder) => decoder.decode_batch(records),
        }
    }

    /// See [`Parser::parse_runs`]. The other formats give `None`, as if a record were bad.
    pub(super) fn parse_runs(
        &mut self,
        size: (usize, usize),
        runs: impl Iterator<Item = Result<Vec<Bytes>>>,
    ) -> Option<Features> {
        if let Self::Example(parser) = self { parser.parse_runs(size, runs) } else { None }
    }

    /// The error of each bad record, by its index.
    pub(super) fn faults(&mut self, records: &[Bytes]) -> Vec<(usize, Error)> {
        if let Self::Example(parser) = self {
            return parser.faults(records).collect();
        }
        let records = records.iter().enumerate();
        records.filter_map(|(index, record)| Some((index, self.parse(record).err()?))).collect()
    }
}
