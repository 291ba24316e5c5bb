// Keeps 100 blocks of 1,000 bytes and frees as many, through a global allocator of its own: a pool,
// or with `--cfg wrapper` one that counts the calls of the system's.
use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

#[repr(align(4096))]
struct Pool([u8; 1 << 20]);

static mut POOL: Pool = Pool([0; 1 << 20]);
static USED: AtomicUsize = AtomicUsize::new(0);

struct Own;

unsafe impl GlobalAlloc for Own {
    #[cfg(wrapper)]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        USED.fetch_add(1, SeqCst);
        System.alloc(layout)
    }

    #[cfg(not(wrapper))]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let start = USED.fetch_add((layout.size() + 127) & !127, SeqCst);
        (std::ptr::addr_of_mut!(POOL) as *mut u8).add(start)
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        if cfg!(wrapper) {
            System.dealloc(block, layout)
        }
    }
}

#[global_allocator]
static ALLOCATOR: Own = Own;

#[inline(never)]
fn hoard() {
    for _ in 0..100 {
        let mut block = Vec::<u8>::with_capacity(10);
        unsafe { block.as_mut_ptr().write_volatile(1) };
        block.reserve_exact(1000);
        unsafe { block.as_mut_ptr().write_volatile(1) };
        std::mem::forget(block);
    }
}

fn main() {
    hoard();
}
