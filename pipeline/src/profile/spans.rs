//! `tracing` spans that are named after their stages.
//!
//! A timeline shows a span's name, which `tracing`'s macros fix at compile time. So each name
//! gets a callsite at run time, once a subscriber wants spans.

use std::collections::BTreeMap;
use std::sync::{Mutex, OnceLock};

use tracing::callsite::{Callsite, Identifier};
use tracing::field::FieldSet;
use tracing::metadata::Kind;
use tracing::span::EnteredSpan;
use tracing::subscriber::Interest;
use tracing::{Level, Metadata, Span};

use crate::exec::lock;

#[derive(Debug, Default)]
pub(super) struct Spans(OnceLock<&'static Named>);

impl Spans {
    #[inline]
    pub(super) fn enter(&self, name: &str) -> Option<EnteredSpan> {
        let is_wanted =
            !name.is_empty() && tracing::span_enabled!(target: "feedrace", Level::TRACE);
        is_wanted.then(|| self.span(name).entered())
    }

    #[cold]
    fn span(&self, name: &str) -> Span {
        let metadata = self.0.get_or_init(|| Named::intern(name)).metadata();
        Span::new(metadata, &tracing::valueset!(metadata.fields(),))
    }
}

#[derive(Debug, Default)]
struct Named(OnceLock<Metadata<'static>>);

impl Named {
    fn intern(name: &str) -> &'static Self {
        static ALL: Mutex<BTreeMap<String, &'static Named>> = Mutex::new(BTreeMap::new());
        lock(&ALL).entry(name.into()).or_insert_with_key(|name| {
            let site: &'static Self = Box::leak(Box::default());
            let (name, fields) = (name.clone().leak(), FieldSet::new(&[], Identifier(site)));
            let (level, kind) = (Level::TRACE, Kind::SPAN);
            _ = site.0.set(Metadata::new(name, "feedrace", level, None, None, None, fields, kind));
            tracing::callsite::register(site);
            site
        })
    }
}

impl Callsite for Named {
    fn set_interest(&self, _: Interest) {}

    fn metadata(&self) -> &Metadata<'static> {
        self.0.get().expect("a callsite is described before it is shared")
    }
}
