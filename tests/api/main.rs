//! Tests of the public API. They are one program so that they are linked once.

mod arrays;
mod bad_input;
mod batching;
mod combining;
mod csv;
mod examples;
mod execution;
mod faults;
mod fuzzed;
#[cfg(feature = "images")]
mod images;
mod indexes;
mod large_records;
mod loops;
mod oracle;
mod profiles;
mod random_pipelines;
mod ranks;
mod resume;
mod salvage;
mod skipping;
mod specs;
mod stages;
mod steps;
mod stored;
mod structs;
mod support;
mod text;
mod tfds;
mod writing;
