use std::hint::black_box;

fn deep(depth: u64) -> u64 {
    if black_box(true) { deep(depth + 1) + 1 } else { 0 }
}

fn main() {
    let none: Option<u32> = black_box(None);
    match std::env::args().nth(1).as_deref() {
        Some("overflow") => drop(black_box(deep(0))),
        Some("allocate") => drop(black_box(vec![1_u8; black_box(1 << 60)])),
        Some("unwrap") => drop(black_box(none.unwrap())), // @rust_unwraps
        Some(word) => panic!("no price for {} items", word.len()), // @rust_panics
        None => {}
    }
}
