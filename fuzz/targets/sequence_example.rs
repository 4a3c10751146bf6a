//! SequenceExample records and specs of every kind, against `prost`.

#![no_main]

use feedrace_fuzz::parsing;

feedrace_fuzz::target!(|| parsing::seeds(true), parsing::check);
