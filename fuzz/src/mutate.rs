//! Changes one place in nested protobuf and JSON, and repairs the lengths and syntax around it.

use base64::prelude::{BASE64_STANDARD, Engine};
use prost::encoding::{self, DecodeContext, WireType};
use serde_json::Value;

/// Changes `input`, at times with a piece of `donor`.
pub fn mutate(input: &[u8], donor: &[u8], seed: u32) -> Vec<u8> {
    fastrand::seed(seed.into());
    fields(input).map_or_else(|| plain(input), |fields| message(fields, donor))
}

/// Copies as much of `changed` as fits, and gives its length.
pub fn deliver(changed: &[u8], out: &mut [u8]) -> usize {
    let len = changed.len().min(out.len());
    out[..len].copy_from_slice(&changed[..len]);
    len
}

fn one_in(chances: u32) -> bool {
    fastrand::u32(..chances) == 0
}

/// Keeps to the format that `bytes` are in, but for a few times.
fn any(bytes: &[u8], donor: &[u8]) -> Vec<u8> {
    if one_in(8) {
        plain(bytes)
    } else if let Ok(mut root @ Value::Object(_)) = serde_json::from_slice(bytes) {
        json(some_node(&mut root), &mut serde_json::from_slice(donor).unwrap_or_default());
        root.to_string().into_bytes()
    } else {
        let fields = fields(bytes).filter(|fields| !fields.is_empty());
        fields.map_or_else(|| plain(bytes), |fields| message(fields, donor))
    }
}

/// libFuzzer's own mutations, which draw on the comparisons that it has seen.
fn plain(bytes: &[u8]) -> Vec<u8> {
    let room = bytes.len() + if one_in(8) { 200 } else { 24 };
    let mut changed = bytes.to_vec();
    changed.resize(room, 0);
    let len = libfuzzer_sys::fuzzer_mutate(&mut changed, bytes.len(), room);
    changed.truncate(len);
    changed
}

/// A number near `old`, a small one, or one near a power of two.
fn number(old: u64) -> u64 {
    let base = match fastrand::u8(..6) {
        0 | 1 => old,
        2 => 0,
        3 => fastrand::u64(..64),
        4 => 1 << fastrand::choice([31, 32, 62, 63]).unwrap(),
        _ => fastrand::u64(..) >> fastrand::u32(..64),
    };
    base.wrapping_add_signed(fastrand::i64(-2..=2))
}

/// Removes, repeats or moves an item, or adds `new`.
fn rearrange<T: Clone>(items: &mut Vec<T>, new: T) {
    let (from, to) = (fastrand::usize(..items.len().max(1)), fastrand::usize(..=items.len()));
    match fastrand::u8(..4) {
        0 if !items.is_empty() => drop(items.remove(from)),
        1 if !items.is_empty() => items.insert(to, items[from].clone()),
        2 if to < items.len() => items.swap(from, to),
        _ => items.insert(to, new),
    }
}

#[derive(Clone)]
struct Field {
    number: u32,
    wire_type: WireType,
    /// What follows the key and any length.
    content: Vec<u8>,
}

fn fields(mut bytes: &[u8]) -> Option<Vec<Field>> {
    let mut fields = Vec::new();
    while !bytes.is_empty() {
        let (number, wire_type) = encoding::decode_key(&mut bytes).ok()?;
        let start = bytes;
        encoding::skip_field(wire_type, number, &mut bytes, DecodeContext::default()).ok()?;
        let mut content = &start[..start.len() - bytes.len()];
        if wire_type == WireType::LengthDelimited {
            encoding::decode_varint(&mut content).ok()?;
        }
        fields.push(Field { number, wire_type, content: content.into() });
    }
    Some(fields)
}

fn varint(value: u64) -> Vec<u8> {
    let mut bytes = Vec::new();
    encoding::encode_varint(value, &mut bytes);
    bytes
}

fn message(mut own: Vec<Field>, donor: &[u8]) -> Vec<u8> {
    let donated = fields(donor).unwrap_or_default();
    match fastrand::choice(&mut own).filter(|_| !one_in(6)) {
        Some(Field { wire_type: WireType::Varint, content, .. }) => {
            *content = varint(number(encoding::decode_varint(&mut &content[..]).unwrap()));
        }
        Some(Field { wire_type: WireType::LengthDelimited, number, content }) => {
            let alike: Vec<_> = donated.iter().filter(|field| field.number == *number).collect();
            *content = any(content, fastrand::choice(alike).map_or(&[], |field| &field.content));
        }
        _ => {
            let (wire_type, content) = (WireType::Varint, varint(number(0)));
            let made = Field { number: fastrand::u32(1..8), wire_type, content };
            rearrange(&mut own, fastrand::choice(donated).filter(|_| !one_in(4)).unwrap_or(made));
        }
    }
    let mut bytes = Vec::new();
    for Field { number, wire_type, content } in own {
        encoding::encode_key(number, wire_type, &mut bytes);
        if wire_type == WireType::LengthDelimited {
            encoding::encode_varint(content.len() as u64, &mut bytes);
        }
        bytes.extend(content);
    }
    bytes
}

/// Any value within `value`, or itself, all as likely.
fn some_node(value: &mut Value) -> &mut Value {
    fn size(value: &Value) -> usize {
        1 + match value {
            Value::Array(items) => items.iter().map(size).sum(),
            Value::Object(entries) => entries.values().map(size).sum(),
            _ => 0,
        }
    }
    let Some(mut place) = fastrand::usize(..size(value)).checked_sub(1) else { return value };
    let holds_it = |child: &&mut Value| place.checked_sub(size(child)).map(|p| place = p).is_none();
    let child = match value {
        Value::Array(items) => items.iter_mut().find(holds_it),
        Value::Object(entries) => entries.values_mut().find(holds_it),
        _ => None,
    };
    some_node(child.expect("the children's sizes add up"))
}

fn json(node: &mut Value, donor: &mut Value) {
    let mut graft = some_node(donor).clone();
    // A piece of the same type is more likely to be understood.
    for _ in 0..fastrand::u8(..8) {
        if std::mem::discriminant(&graft) != std::mem::discriminant(node) {
            graft = some_node(donor).clone();
        }
    }
    let signed = |new: u64| if one_in(4) { Value::from(new as i64) } else { Value::from(new) };
    match node {
        _ if one_in(5) => *node = graft,
        Value::Null => *node = graft,
        Value::Bool(flag) => *flag = !*flag,
        Value::Number(old) => *node = signed(number(old.as_u64().unwrap_or_default())),
        Value::String(text) => {
            // Protobuf's JSON has its large numbers in strings.
            let large = text.parse().ok().map(|old: i64| signed(number(old as u64)).to_string());
            let other = || String::from_utf8_lossy(&any(text.as_bytes(), &[])).into();
            *text = large.or_else(|| snapshot(text)).unwrap_or_else(other);
        }
        Value::Array(items) => rearrange(items, graft),
        Value::Object(entries) => match graft.as_object().and_then(fastrand::choice) {
            Some((key, value)) if one_in(2) => drop(entries.insert(key.clone(), value.clone())),
            _ => drop(fastrand::choice(entries.keys()).cloned().map(|key| entries.remove(&key))),
        },
    }
}

/// Changes the MessagePack that a checkpoint holds in base64, if `text` is that.
fn snapshot(text: &str) -> Option<String> {
    let bytes = BASE64_STANDARD.decode(text).ok()?;
    let mut root = rmp_serde::from_slice::<Value>(&bytes).ok().filter(|root| !root.is_number())?;
    let mut donor = root.clone();
    json(some_node(&mut root), &mut donor);
    let changed = if one_in(8) { plain(&bytes) } else { rmp_serde::to_vec(&root).ok()? };
    Some(BASE64_STANDARD.encode(changed))
}
