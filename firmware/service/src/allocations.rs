//! An allocator that counts, so that any program can show that its hot loop makes no allocation.
#![expect(unsafe_code, reason = "an allocator cannot be written without it")]

use std::{
    alloc::{GlobalAlloc, Layout, System},
    cell::Cell,
    sync::atomic::{AtomicUsize, Ordering},
};

static COUNT: AtomicUsize = AtomicUsize::new(0);
static WATCHED_COUNT: AtomicUsize = AtomicUsize::new(0);
static WATCHED_THREADS: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    static IS_WATCHED: Cell<bool> = const { Cell::new(false) };
}

/// Install it with `#[global_allocator]`.
pub struct Counting;

/// Allocations so far, by every thread. ONNX Runtime's and libjpeg-turbo's own calls to `malloc` are not seen.
pub fn count() -> usize {
    COUNT.load(Ordering::Relaxed)
}

/// Marks a thread on the path from camera to wire. The recorder's and the live view's are free to allocate.
pub fn watch_this_thread() {
    if !IS_WATCHED.replace(true) {
        WATCHED_THREADS.fetch_add(1, Ordering::Relaxed);
    }
}

/// How many threads have been marked so far. A count of zero allocations says nothing about any other.
pub fn watched_threads() -> usize {
    WATCHED_THREADS.load(Ordering::Relaxed)
}

pub fn count_watched() -> usize {
    WATCHED_COUNT.load(Ordering::Relaxed)
}

fn add_one() {
    COUNT.fetch_add(1, Ordering::Relaxed);
    WATCHED_COUNT.fetch_add(IS_WATCHED.get().into(), Ordering::Relaxed);
}

// SAFETY: every call goes straight to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        add_one();
        unsafe { System.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        add_one();
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn realloc(&self, pointer: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        add_one();
        unsafe { System.realloc(pointer, layout, size) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        unsafe { System.dealloc(pointer, layout) }
    }
}
