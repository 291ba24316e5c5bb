// Uses jemalloc under the names that the jemallocator crate gives it.
use std::alloc::{GlobalAlloc, Layout};

extern "C" {
    fn _rjem_malloc(size: usize) -> *mut u8;
    fn _rjem_free(block: *mut u8);
}

struct Jemalloc;

unsafe impl GlobalAlloc for Jemalloc {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        _rjem_malloc(layout.size())
    }
    unsafe fn dealloc(&self, block: *mut u8, _: Layout) {
        _rjem_free(block)
    }
}

#[global_allocator]
static ALLOCATOR: Jemalloc = Jemalloc;

fn main() {
    println!("{}", vec![1u8; 100].len());
}
