// The module has the name of a suffix that gcc gives to a part of a function.
mod part {
    pub struct Piece;

    pub trait Run {
        fn run(&self);
    }

    impl Run for Piece {
        fn run(&self) {
            std::hint::black_box(self);
        }
    }
}

fn main() {
    part::Run::run(&part::Piece);
}
