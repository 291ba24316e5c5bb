// Keeps 100 blocks of 1 MiB, through the system's allocator or one with jemalloc's interface.
#[cfg(jemalloc)]
mod jemalloc {
    use std::alloc::{GlobalAlloc, Layout};

    extern "C" {
        fn mallocx(size: usize, flags: i32) -> *mut u8;
        fn dallocx(block: *mut u8, flags: i32);
    }

    struct Jemalloc;

    unsafe impl GlobalAlloc for Jemalloc {
        unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
            mallocx(layout.size(), layout.align().trailing_zeros() as i32)
        }

        unsafe fn dealloc(&self, block: *mut u8, _: Layout) {
            dallocx(block, 0)
        }
    }

    #[global_allocator]
    static ALLOCATOR: Jemalloc = Jemalloc;
}

#[inline(never)]
fn hoard() {
    for _ in 0..100 {
        let mut block = Vec::<u8>::with_capacity(1 << 20);
        unsafe { block.as_mut_ptr().write_volatile(1) };
        std::mem::forget(block);
    }
}

fn main() {
    std::thread::Builder::new().name("hoarder".into()).spawn(hoard).unwrap().join().unwrap();
}
