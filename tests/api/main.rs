//! Tests of the public API. They are one program so that they are linked once.

mod bad_input;
mod execution;
mod oracle;
mod resume;
mod stages;
mod structs;
mod support;
mod writing;
