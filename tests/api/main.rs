//! Tests of the public API. They are one program so that they are linked once.

mod arrays;
mod bad_input;
mod batching;
mod csv;
mod examples;
mod execution;
mod loops;
mod oracle;
mod resume;
mod specs;
mod stages;
mod stored;
mod structs;
mod support;
mod writing;
