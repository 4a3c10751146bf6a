//! Makes a huge allocation a crash. libFuzzer sees one only with a sanitizer, or once it is used.

use std::alloc::{GlobalAlloc, Layout, System};
use std::ptr::null_mut;

const LARGEST: usize = 256 << 20;

struct Capped;

#[global_allocator]
static ALLOCATOR: Capped = Capped;

// SAFETY: a request either fails, which is always allowed, or goes to the system unchanged.
unsafe impl GlobalAlloc for Capped {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are those that the system needs.
        if layout.size() > LARGEST { null_mut() } else { unsafe { System.alloc(layout) } }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: every block came from the system.
        unsafe { System.dealloc(block, layout) }
    }
}
