//! Datasets that are kept: `cache`, `cache_on_disk`, `save` and `load`.

mod disk_cache;
mod filling;
mod folder;
mod memory_cache;
mod names;
mod record;
mod save;
