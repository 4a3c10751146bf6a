//! The formats of record that become features, behind one parser, so that they share their stages.

use feedrace_io::{Csv, CsvDecoder, Parser, Spec};
use feedrace_ops::{Bytes, DType, Error, Features, Result};

pub(super) enum Schema {
    Example(Spec),
    Csv(Csv),
}

impl Schema {
    /// Whether features may go on sharing their record's memory.
    pub(super) fn shares_records(&self) -> bool {
        matches!(self, Self::Example(spec) if spec.outputs().any(|(_, output)| output.dtype == DType::Bytes))
    }
}

pub(super) enum RecordParser {
    Example(Box<Parser>),
    Csv(Box<CsvDecoder>),
}

impl RecordParser {
    pub(super) fn new(schema: &Schema) -> Result<Self> {
        Ok(match schema {
            Schema::Example(spec) => Self::Example(Parser::new(spec)?.into()),
            Schema::Csv(csv) => Self::Csv(CsvDecoder::new(csv)?.into()),
        })
    }

    #[inline]
    pub(super) fn parse(&mut self, record: &Bytes) -> Result<Features> {
        match self {
            Self::Example(parser) => parser.parse(record),
            Self::Csv(decoder) => decoder.decode(record),
        }
    }

    pub(super) fn parse_batch(&mut self, records: &[Bytes]) -> Result<Features> {
        match self {
            Self::Example(parser) => parser.parse_batch(records),
            Self::Csv(decoder) => decoder.decode_batch(records),
        }
    }

    /// The error of each bad record, by its index.
    pub(super) fn faults(&mut self, records: &[Bytes]) -> Vec<(usize, Error)> {
        match self {
            Self::Example(parser) => parser.faults(records).collect(),
            Self::Csv(decoder) => {
                let lines = records.iter().enumerate();
                lines
                    .filter_map(|(index, line)| Some((index, decoder.decode(line).err()?)))
                    .collect()
            }
        }
    }
}
