//! `parse`, `decode` and `deserialize`: from records to tensors, messages and structs.

use std::mem::take;
use std::sync::{Arc, Mutex};

use feedrace_io::{Spec, from_record};
use feedrace_ops::memory::prefetch;
use feedrace_ops::{Bytes, Error, Features, Result, error};
use serde::de::DeserializeOwned;

use super::ignore_errors::Skipping;
use super::map::Map;
use super::parse_batches::ParseBatches;
use super::record_parser::{RecordParser as Parser, Schema};
use crate::exec::{Parallel, Work, recycle_records};
use crate::random::fingerprint;
use crate::stage::{Cursor, Origin, Pass, Plan, Position};
use crate::{Batching, Dataset};

impl Dataset<Bytes> {
    /// Parses each Example or SequenceExample into tensors, on all threads.
    ///
    /// Follow it with [`batch`](Self::batch) for the fastest path. A record that does not fit the
    /// spec costs only itself, and its error names its file, number, offset and feature.
    ///
    /// ```
    /// use feedrace::prelude::*;
    ///
    /// let records = Dataset::range(0..5).map(|n| Example::new().with("label", n).to_bytes());
    /// let batches = records.parse(Spec::new().fixed::<i64>("label", [])).batch(4);
    /// assert_eq!(batches.iter().next().unwrap()?.dense::<i64>("label")?.as_slice(), [0, 1, 2, 3]);
    /// # Result::<()>::Ok(())
    /// ```
    pub fn parse(self, spec: Spec) -> Dataset<Features> {
        let element = spec.element_spec();
        self.parsed(spec).giving(element)
    }

    /// Decodes each record as any protobuf message.
    ///
    /// ```
    /// use feedrace::prelude::*;
    ///
    /// let example = Example::new().with("label", 7);
    /// let examples = Dataset::from_iter([example.to_bytes()]).decode::<Example>();
    /// assert_eq!(examples.iter().next().unwrap()?, example);
    /// # Result::<()>::Ok(())
    /// ```
    pub fn decode<M: prost::Message + Default + 'static>(self) -> Dataset<M> {
        let decode = |record| M::decode(record).map_err(|error| error!(Malformed, "{error}"));
        self.mapping("decode", |input| Map::new(input, decode))
    }

    /// Converts each record into a serde type, by the rules of [`from_record`].
    ///
    /// ```
    /// use feedrace::prelude::*;
    ///
    /// #[derive(serde::Deserialize)]
    /// struct Review {
    ///     stars: u8,
    ///     text: String,
    /// }
    ///
    /// let record = Example::new().with("stars", 5).with("text", "Fast.").to_bytes();
    /// let review = Dataset::from_iter([record]).deserialize::<Review>().iter().next().unwrap()?;
    /// assert_eq!((review.stars, review.text.as_str()), (5, "Fast."));
    /// # Result::<()>::Ok(())
    /// ```
    pub fn deserialize<T: DeserializeOwned + Send + 'static>(self) -> Dataset<T> {
        self.mapping("deserialize", |input| Map::new(input, |record| from_record(&record)))
    }
}

impl Dataset<Vec<Bytes>> {
    /// Parses each batch of records into tensors, as tf.data's `batch` and `parse_example` do.
    ///
    /// Here a bad record costs its whole batch. With `parse` before `batch` it costs only itself,
    /// which is at least as fast.
    ///
    /// ```
    /// use feedrace::prelude::*;
    ///
    /// let records = Dataset::range(0..5).map(|n| Example::new().with("label", n).to_bytes());
    /// let batches = records.batch(4).parse(Spec::new().fixed::<i64>("label", []));
    /// assert_eq!(batches.iter().last().unwrap()?.dense::<i64>("label")?.as_slice(), [4]);
    /// # Result::<()>::Ok(())
    /// ```
    pub fn parse(self, spec: Spec) -> Dataset<Features> {
        let element = spec.element_spec().batched(self.outline.element().row_count());
        self.parsed(spec).giving(element)
    }
}

impl<T: Send + 'static> Dataset<T> {
    fn parsed(self, spec: Spec) -> Dataset<Features>
    where
        Parse<T>: Plan<Features>,
    {
        let label = format!("parse(spec {:012x})", fingerprint(spec.to_json().bytes()));
        let check = spec.check();
        self.mapping(label, |input| Parse::new(input, Schema::Example(spec))).provided(check)
    }
}

/// A schema, and the idle parsers that have been compiled from it.
///
/// Nobody waits for the lock, so a process that forks while it is held does not hang.
#[derive(Clone)]
pub(super) struct Parsers(Arc<(Schema, Mutex<Vec<Parser>>)>);

impl Parsers {
    /// The pass in which to open the records.
    pub(super) fn input_pass(&self, pass: &Pass) -> Pass {
        let (schema, _) = &*self.0;
        pass.holding_records(pass.holds_records() && schema.shares_records())
    }
}

/// An element that a parser can work on.
pub(super) trait Parsable: Send + 'static {
    type Output: Send + 'static;

    fn parse(self, parser: &mut Parser) -> Result<Self::Output>;

    /// See [`Work::prepare`]. The parser does this itself for the records of a batch.
    fn prepare(&self) {}
}

impl Parsable for Bytes {
    type Output = Features;

    fn parse(self, parser: &mut Parser) -> Result<Features> {
        let parsed = parser.parse(&self);
        recycle_records([self]);
        parsed
    }

    #[inline]
    fn prepare(&self) {
        prefetch(self.as_ptr(), self.len());
    }
}

impl Parsable for Vec<Bytes> {
    type Output = Features;

    fn parse(self, parser: &mut Parser) -> Result<Features> {
        let parsed = parser.parse_batch(&self);
        recycle_records(self);
        parsed
    }
}

impl<T: Parsable> Work<T> for Parsers {
    type Output = T::Output;
    type Scratch = Result<Parser>;

    fn scratch(&self) -> Result<Parser> {
        let (schema, idle) = &*self.0;
        let parser = idle.try_lock().ok().and_then(|mut idle| idle.pop());
        parser.map_or_else(|| Parser::new(schema), Ok)
    }

    #[inline]
    fn apply(&self, parser: &mut Result<Parser>, element: T) -> Result<Option<T::Output>> {
        element.parse(parser.as_mut().map_err(|error| error.clone())?).map(Some)
    }

    #[inline(always)]
    fn prepare(&self, element: &T) {
        element.prepare();
    }

    fn recycle(&self, parser: Result<Parser>) {
        let (_, idle) = &*self.0;
        _ = idle.try_lock().map(|mut idle| idle.extend(parser));
    }

    /// A parser names a record by its index in the batch.
    fn locate(pass: &Pass, error: Error, origin: &Origin) -> Error {
        let member = origin.member_named_by(&error);
        pass.locate(error, member)
    }
}

pub(super) struct Parse<T> {
    input: Dataset<T>,
    parsers: Parsers,
}

impl<T> Parse<T> {
    pub(super) fn new(input: Dataset<T>, schema: Schema) -> Self {
        Self { input, parsers: Parsers(Arc::new((schema, Mutex::default()))) }
    }
}

impl<T: Parsable<Output = Features>> Parse<T> {
    fn open_cursor(&self, pass: &Pass, start: &mut Position) -> Result<Box<dyn Cursor<Features>>> {
        let input = self.input.open(&self.parsers.input_pass(pass), take(start));
        Ok(Box::new(Parallel::new(input, self.parsers.clone(), pass)))
    }
}

impl Plan<Features> for Parse<Bytes> {
    fn open(&self, pass: &Pass, start: &mut Position) -> Result<Box<dyn Cursor<Features>>> {
        self.open_cursor(pass, start)
    }

    fn batched(&self, batching: Batching) -> Option<Box<dyn Plan<Features>>> {
        let (input, parsers) = (self.input.clone(), self.parsers.clone());
        Some(Box::new(ParseBatches { input, parsers, batching, skipping: None }))
    }

    fn batched_skipping(
        &self,
        batching: Batching,
        skipping: Skipping,
    ) -> Option<Box<dyn Plan<Features>>> {
        let (input, parsers) = (self.input.clone(), self.parsers.clone());
        Some(Box::new(ParseBatches { input, parsers, batching, skipping: Some(skipping) }))
    }
}

impl Plan<Features> for Parse<Vec<Bytes>> {
    fn open(&self, pass: &Pass, start: &mut Position) -> Result<Box<dyn Cursor<Features>>> {
        self.open_cursor(pass, start)
    }
}
