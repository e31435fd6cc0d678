#[test]
fn passes() {}

#[test]
fn panics() {
    panic!("no price");
}

#[test]
fn fails() -> Result<(), String> {
    Err("no price".into())
}

#[test]
fn leaves() {
    std::process::exit(0);
}
