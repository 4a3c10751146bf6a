//! What byte strings hold.

use std::collections::BTreeMap;
use std::fmt;

use feedrace_ops::json::JsonItem;
use foldhash::HashMap;
use imagesize::ImageType;
use serde::ser::{Serialize, SerializeMap, Serializer};

use super::Summary;

/// Strings are counted one by one only while they look like a vocabulary.
const MOST_DISTINCT: usize = 200;
const LONGEST_COUNTED: usize = 100;

/// What a byte string seems to be.
///
/// ```
/// use feedrace::records::Content;
///
/// assert_eq!(Content::of("mill".as_bytes()), Content::Text);
/// assert_eq!(Content::of(&[0, 0, 128, 63]), Content::Binary);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
#[expect(missing_docs, reason = "the image formats need no words")]
pub enum Content {
    /// UTF-8 with no zero byte.
    Text,
    /// Nothing that is known.
    Binary,
    Jpeg,
    Png,
    Gif,
    Webp,
    Bmp,
}

impl Content {
    /// Looks at a string. An image is told by its first bytes.
    pub fn of(string: &[u8]) -> Self {
        if str::from_utf8(string).is_ok() && !string.contains(&0) {
            return Self::Text;
        }
        match imagesize::image_type(string) {
            Ok(ImageType::Jpeg) => Self::Jpeg,
            Ok(ImageType::Png) => Self::Png,
            Ok(ImageType::Gif) => Self::Gif,
            Ok(ImageType::Webp) => Self::Webp,
            // Its two letters come up by chance in raw arrays, but the size after them does not.
            Ok(ImageType::Bmp) if string[2..].starts_with(&(string.len() as u32).to_le_bytes()) => {
                Self::Bmp
            }
            _ => Self::Binary,
        }
    }

    /// The media type of an image.
    pub(crate) fn media_type(self) -> Option<&'static str> {
        match self {
            Self::Text | Self::Binary => None,
            Self::Jpeg => Some("image/jpeg"),
            Self::Png => Some("image/png"),
            Self::Gif => Some("image/gif"),
            Self::Webp => Some("image/webp"),
            Self::Bmp => Some("image/bmp"),
        }
    }
}

impl fmt::Display for Content {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = format!("{self:?}");
        match self.media_type() {
            Some(_) => write!(f, "{} image", name.to_uppercase()),
            None => f.write_str(&name.to_lowercase()),
        }
    }
}

/// The byte strings under one key.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct StringStats {
    /// Their sizes in bytes.
    pub sizes: Option<Summary<i64>>,
    /// How many there are of each kind.
    pub contents: BTreeMap<Content, u64>,
    counts: HashMap<Box<[u8]>, u64>,
    is_too_varied: bool,
}

impl StringStats {
    /// Each string and its count, commonest first, if there are up to 200 of up to 100 bytes.
    pub fn distinct(&self) -> Option<Vec<(&[u8], u64)>> {
        let mut counts =
            Vec::from_iter(self.counts.iter().map(|(string, &count)| (&**string, count)));
        counts.sort_unstable_by(|a, b| b.1.cmp(&a.1).then(a.0.cmp(b.0)));
        (!self.is_too_varied).then_some(counts)
    }

    /// Notes all but the size.
    pub(super) fn add(&mut self, string: &[u8]) {
        *self.contents.entry(Content::of(string)).or_default() += 1;
        self.count(string, 1);
    }

    fn count(&mut self, string: &[u8], times: u64) {
        if self.is_too_varied {
            return;
        }
        let is_full = self.counts.len() == MOST_DISTINCT;
        match self.counts.get_mut(string) {
            Some(count) => *count += times,
            None if string.len() > LONGEST_COUNTED || is_full => self.stop_counting(),
            None => _ = self.counts.insert(string.into(), times),
        }
    }

    fn stop_counting(&mut self) {
        (self.is_too_varied, self.counts) = (true, HashMap::default());
    }

    pub(super) fn merge(&mut self, other: Self) {
        Summary::merge(&mut self.sizes, other.sizes);
        for (content, count) in other.contents {
            *self.contents.entry(content).or_default() += count;
        }
        if other.is_too_varied {
            self.stop_counting();
        }
        other.counts.iter().for_each(|(string, &times)| self.count(string, times));
    }

    pub(super) fn is_empty(&self) -> bool {
        self.sizes.is_none()
    }
}

impl Serialize for StringStats {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("sizes", &self.sizes)?;
        map.serialize_entry("contents", &self.contents)?;
        if let Some(distinct) = self.distinct() {
            let commonest =
                distinct.iter().take(10).map(|&(value, count)| Counted { value, count });
            map.serialize_entry("distinct", &distinct.len())?;
            map.serialize_entry("commonest", &Vec::from_iter(commonest))?;
        }
        map.end()
    }
}

#[derive(serde::Serialize)]
struct Counted<'a> {
    #[serde(serialize_with = "as_tensor_json")]
    value: &'a [u8],
    count: u64,
}

fn as_tensor_json<S: Serializer>(value: &&[u8], serializer: S) -> Result<S::Ok, S::Error> {
    JsonItem::write(*value, serializer)
}
