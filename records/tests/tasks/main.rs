//! The tasks of `feedrace::records`, through their public API.

mod damage;
mod looking;
mod reshaping;
mod round_trips;
mod support;
mod tables;
mod texts;
