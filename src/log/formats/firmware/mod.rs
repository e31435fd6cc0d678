//! What firmware prints on its serial line when it faults.

pub mod answer_lines;
pub mod esp;
pub mod op_tee;
pub mod registers;
