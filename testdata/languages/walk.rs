//! Uses neither `std` nor any code from `core`, so that the binary holds only this file.
#![no_std]
#![no_main]

#[link(name = "c")]
unsafe extern "C" {
    fn backtrace(pcs: *mut usize, size: i32) -> i32;
    fn backtrace_symbols_fd(pcs: *const usize, size: i32, fd: i32);
    safe fn getpid() -> i32;
}

static mut PCS: [usize; 32] = [0; 32];

#[inline(never)]
fn trace() {
    let pcs = &raw mut PCS as *mut usize;
    let depth = unsafe { backtrace(pcs, 32) }; // @rust_trace
    unsafe { backtrace_symbols_fd(pcs, depth, 1) };
    getpid();
}

mod geo {
    use super::{getpid, trace};

    pub trait Shape {
        fn draw(&self);
    }

    pub struct Grid<T>(pub T);

    impl<T> Grid<T> {
        #[inline(always)]
        fn touch(&self) {
            trace(); // @rust_touch
            getpid();
        }
    }

    impl<T> Shape for Grid<T> {
        #[inline(never)]
        fn draw(&self) {
            self.touch(); // @rust_draw
            getpid();
        }
    }

    #[inline(never)]
    pub fn apply(function: impl Fn()) {
        function(); // @rust_apply
        getpid();
    }
}

#[unsafe(no_mangle)]
extern "C" fn main() -> i32 {
    use geo::Shape;
    let visit = || {
        geo::Grid(1u8).draw(); // @rust_closure
        getpid();
    };
    geo::apply(visit); // @rust_main
    0
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    loop {}
}
