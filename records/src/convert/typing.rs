//! The dtype of a key, and which numbers fit it.

use std::collections::BTreeMap;
use std::fmt::Display;

use feedrace_io::Spec;
use feedrace_ops::numerals::{parse_f32, parse_integer};
use feedrace_ops::{DType, Error, Result, ensure, error};

use super::Conversion;
use crate::words::excerpt;

/// Every whole number below these is a `f32`, and a `f64`.
const EXACT_IN_F32: f32 = (1 << f32::MANTISSA_DIGITS) as f32;
const EXACT_IN_F64: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;

/// The dtypes that the caller states.
pub(super) struct Stated {
    /// By key, and by whether that names a feature list.
    pub(super) dtypes: BTreeMap<(String, bool), DType>,
    /// The keys that are named one by one. Those of a spec may be absent.
    named: Vec<String>,
}

impl Stated {
    pub(super) fn new(conversion: &Conversion) -> Result<Self> {
        let keys = conversion.spec.iter().flat_map(Spec::keys);
        let mut stated =
            BTreeMap::from_iter(keys.map(|(key, dtype, is_list)| ((key.into(), is_list), dtype)));
        for (key, dtype) in &conversion.dtypes {
            let is_stored = matches!(dtype, DType::Int64 | DType::Float32 | DType::Bytes);
            ensure!(
                is_stored,
                InvalidArgument,
                "records hold int64, float32 or bytes, and not {dtype}"
            );
            stated.extend([false, true].map(|is_list| ((key.clone(), is_list), *dtype)));
        }
        let named = conversion.dtypes.iter().map(|(key, _)| key.clone()).collect();
        Ok(Self { dtypes: stated, named })
    }

    #[cfg(feature = "parquet")]
    pub(super) fn names_keys(&self) -> bool {
        !self.named.is_empty()
    }

    pub(super) fn names(&self, key: &str) -> bool {
        self.named.iter().any(|name| name == key)
    }

    /// Refuses a misspelt key, whose values would get another dtype than was meant.
    pub(super) fn check_named<'a>(
        &self,
        keys: impl Iterator<Item = &'a str> + Clone,
    ) -> Result<()> {
        let is_absent = |name: &&String| keys.clone().all(|key| key != name.as_str());
        match self.named.iter().find(is_absent).filter(|_| keys.clone().next().is_some()) {
            Some(name) => Err(error!(InvalidArgument, "--dtype names a key that the input lacks")
                .in_feature(name)),
            None => Ok(()),
        }
    }

    pub(super) fn get(&self, key: &str, is_feature_list: bool) -> Option<DType> {
        self.dtypes.get(&(key.into(), is_feature_list)).copied()
    }

    /// The stated dtype, or else the one that was `found`.
    pub(super) fn typing(&self, key: &str, is_feature_list: bool, found: Option<DType>) -> Typing {
        let stated = self.get(key, is_feature_list);
        Typing { dtype: stated.or(found), is_stated: stated.is_some() }
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Typing {
    /// `None` if the key never has a value.
    pub(super) dtype: Option<DType>,
    /// Whether the caller chose it, and so accepts that whole and tiny numbers are rounded.
    pub(super) is_stated: bool,
}

/// Reads an integer, also from a numeral such as `12.0` or `1e3`.
#[inline]
pub(super) fn read_int(numeral: &[u8]) -> Result<i64> {
    let exact = match parse_integer(numeral) {
        Some(wide) => wide.try_into().ok(),
        None => parse_f64(numeral).and_then(whole).filter(|&int| int != 0 || is_zero(numeral)),
    };
    exact.ok_or_else(|| misfit(excerpt(numeral), DType::Int64))
}

/// A float as an integer, if it is one and has lost no digit.
pub(super) fn whole(float: f64) -> Option<i64> {
    (float.fract() == 0.0 && float.abs() < EXACT_IN_F64).then_some(float as i64)
}

#[inline(always)]
pub(super) fn read_float(numeral: &[u8], is_stated: bool) -> Result<f32> {
    match parse_f32(numeral) {
        Some(float) if float != 0.0 && float.abs() < EXACT_IN_F32 => Ok(float),
        other => check_float(other, numeral, is_stated),
    }
}

/// Passes a zero or a large float, unless it has lost what the numeral had.
fn check_float(parsed: Option<f32>, numeral: &[u8], is_stated: bool) -> Result<f32> {
    match parsed {
        Some(zero @ 0.0) if is_stated || is_zero(numeral) => Ok(zero),
        Some(0.0) => Err(vanishes(excerpt(numeral))),
        float => float
            .and_then(|_| parse_f64(numeral))
            .filter(|wide| wide.is_finite() || !numeral.iter().any(u8::is_ascii_digit))
            .ok_or_else(|| misfit(excerpt(numeral), DType::Float32))
            .and_then(|wide| {
                let is_integer = numeral.iter().skip(1).all(u8::is_ascii_digit);
                narrow(wide, is_stated, is_integer)
            }),
    }
}

/// Looks at the digits, since a numeral can be too small for any float.
#[inline]
fn is_zero(numeral: &[u8]) -> bool {
    let mut mantissa = numeral.iter().take_while(|byte| !matches!(byte, b'e' | b'E'));
    !mantissa.any(|byte| matches!(byte, b'1'..=b'9'))
}

#[cold]
fn vanishes(value: impl Display) -> Error {
    error!(WrongType, "float32 would round {value} to 0; {STATE_IT}")
}

/// Rounds a float, unless it is out of range, or may be an id or a time that would lose digits.
pub(super) fn narrow(wide: f64, is_stated: bool, is_integer: bool) -> Result<f32> {
    let float = wide as f32;
    if float == 0.0 && wide != 0.0 && !is_stated {
        return Err(vanishes(format_args!("{wide:e}")));
    }
    if float.abs() < EXACT_IN_F32 || !wide.is_finite() || f64::from(float) == wide {
        return Ok(float);
    }
    if !float.is_finite() {
        return Err(misfit(format_args!("{wide:e}"), DType::Float32));
    }
    let is_whole = is_integer || whole(wide).is_some();
    let prints_alike = || float.to_string().parse() == Ok(wide);
    ensure!(
        is_stated || !is_whole || prints_alike(),
        WrongType,
        "float32 would round {wide} to {float}; {STATE_IT}"
    );
    Ok(float)
}

const STATE_IT: &str = "state the dtype with --dtype KEY=DTYPE or --spec";

#[cold]
pub(super) fn misfit(value: impl Display, dtype: DType) -> Error {
    error!(WrongType, "{value} does not fit {dtype}")
}

fn parse_f64(numeral: &[u8]) -> Option<f64> {
    str::from_utf8(numeral).ok()?.parse().ok()
}
