#[test]
fn adds() {
    assert_eq!(1 + 1, 2);
}

mod shop {
    #[test]
    fn panics() {
        panic!("no price"); // @rust_panics
    }

    #[test]
    fn reads() {
        unsafe { (8 as *mut u8).write_volatile(1) }
    }
}
