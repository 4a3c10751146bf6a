//! Ops on tensors of byte strings.

mod hash;
mod numbers;
mod split;

pub use numbers::ByteOrder;
pub(super) use numbers::read_raw;

/// C's `isspace`, which unlike Rust's test counts the vertical tab.
#[inline]
fn is_space(byte: &u8) -> bool {
    matches!(byte, b' ' | b'\t'..=b'\r')
}

#[inline]
fn trim_start(text: &[u8]) -> &[u8] {
    &text[text.iter().take_while(|byte| is_space(byte)).count()..]
}

#[inline]
fn trim(text: &[u8]) -> &[u8] {
    let text = trim_start(text);
    &text[..text.len() - text.iter().rev().take_while(|byte| is_space(byte)).count()]
}
